"""Each system's own command for a desktop notification. Our text is only ever data to it, never part of a script."""

import html
from typing import NamedTuple

_APPLE_SCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")
_POWERSHELL = (
    "Add-Type -AssemblyName System.Windows.Forms, System.Drawing;"
    "$icon = New-Object System.Windows.Forms.NotifyIcon;"
    "$icon.Icon = [System.Drawing.SystemIcons]::Information; $icon.Visible = $true;"
    "$icon.ShowBalloonTip(5000, [Console]::In.ReadLine(), [Console]::In.ReadLine(), 'Info');"
    "Start-Sleep 5; $icon.Dispose()"
)


class Call(NamedTuple):
    arguments: tuple[str, ...]
    input: bytes = b""
    pass_env: tuple[str, ...] = ("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY")


def notification(system: str, title: str, body: str) -> Call:
    """`system` is a `sys.platform`. `title` is our own word."""
    if system == "darwin":
        return Call(("osascript", *(word for row in _APPLE_SCRIPT for word in ("-e", row)), title, body))
    if system == "win32":
        text = f"{title}\n{body or title}\n".encode("ascii", errors="replace")
        return Call(("powershell", "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL), text)
    return Call(("notify-send", "--app-name=Hermes", "--", title, html.escape(body, quote=False)))
