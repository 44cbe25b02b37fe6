"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import UPDATE, warning

HOST_MEMORY_LOW = warning(
    "host_memory_low",
    "Machine is running out of memory",
    rule="Under 5% of memory is available, on the machine or in the gateway's cgroup.",
    cost="Everything slows down, and then the system kills a process, most often the gateway.",
    hint="Send /restart, or run `hermes gateway restart`. If that frees little, look for the cause with `top`.",
    recovery="Machine has memory to spare again",
    remedies=("restart",),
)
GATEWAY_CHILDREN_MANY = warning(
    "gateway_children_many",
    "Gateway leaves programs running",
    rule="The gateway has 30 or more descendants older than 10 minutes.",
    cost="Browsers, MCP servers or commands that it started have not ended, and they will use up the memory.",
    hint="Send /restart, or run `hermes gateway restart`. To see which they are, run `pstree -a` first.",
    recovery="Gateway no longer has leftover programs",
    by_age=True,
    follows=(UPDATE,),
    remedies=("restart",),
)
