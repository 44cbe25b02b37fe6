#!/bin/sh
# Prepares the Compose stack: writes .env and makes its secrets. Running it again changes nothing that exists.
set -eu

fail() {
    echo "setup: $1" >&2
    exit 2
}

find_timezone() {
    zone=${TZ:-$(readlink /etc/localtime || cat /etc/timezone 2>/dev/null || true)}
    zone=${zone#:}
    zone=${zone##*zoneinfo/}
    [ -n "$zone" ] || [ -e /etc/localtime ] || zone=UTC
    case $zone in
    "" | /* | *[!A-Za-z0-9/_+-]*) fail "cannot name this machine's time zone; run it again with TZ=Area/City" ;;
    esac
}

find_home() {
    home=${HERMES_HOME:-$HOME/.hermes}
    [ -d "$home" ] || fail "no Hermes home at $home; run it again with HERMES_HOME=DIR"
    case $home in /*) ;; *) home=$PWD/$home ;; esac
    case $home in *\'*) fail "Compose cannot read a path with a quote; point HERMES_HOME at a link to $home" ;; esac
    # shellcheck disable=SC2012 # stat takes other flags on macOS
    read -r _ _ uid gid _ <<END
$(ls -ldnL "$home")
END
}

ask_for_token() {
    if [ -t 0 ]; then
        printf 'Bot token from @BotFather (not shown): ' >&2
        trap 'stty echo' EXIT
        trap 'exit 130' INT TERM
        stty -echo
    fi
    read -r token || true
    [ ! -t 0 ] || echo >&2
    token=$(printf %s "$token" | tr -d '\r')
    printf '%s\n' "$token" | grep -Eq '^[0-9]+:[A-Za-z0-9_-]+$' ||
        fail "that is not a bot token; paste one like 123456:ABC-def, or add --use-hermes-bot"
}

write_single_env() {
    find_home
    find_timezone
    cat >"$root/.env" <<END
COMPOSE_FILE=docker-compose.single.yml
HERMES_HOME='$home'
HERMES_UID=$uid
HERMES_GID=$gid
HOST_TIMEZONE=$zone
# Where Telegram is blocked.
HERMES_BRIDGE_TELEGRAM_PROXY_URL=
END
}

write_env() {
    find_home
    find_timezone
    token=""
    [ -n "$use_hermes_bot" ] || ask_for_token
    cat >"$root/.env" <<END
HERMES_HOME='$home'
HERMES_UID=$uid
HERMES_GID=$gid
HOST_TIMEZONE=$zone
HERMES_BRIDGE_TELEGRAM_TOKEN=$token
HERMES_BRIDGE_TELEGRAM_USE_HERMES_BOT=$use_hermes_bot
# Empty: the Hermes home channel.
HERMES_BRIDGE_TELEGRAM_CHAT_ID=
# Where Telegram is blocked. A proxy on this machine is at host.docker.internal.
HERMES_BRIDGE_TELEGRAM_PROXY_URL=
# Gets a GET after each confirmed edit, so that another service can tell you of a dead machine.
HERMES_BRIDGE_HEARTBEAT_URL=
# Files that you put in deploy/secrets/channels are at /run/channels. See docs/compose.md.
HERMES_BRIDGE_CHANNELS=
HERMES_BRIDGE_DEAD_MAN_NTFY_URL_FILE=
# false hands the bridge's own alerts to Prometheus and Alertmanager.
HERMES_BRIDGE_ALERTS_ENABLED=true
END
}

make_secret() {
    # Docker leaves a folder where it was told to mount a file that was missing.
    [ ! -d "$1" ] || rmdir "$1"
    [ -s "$1" ] || od -An -N24 -tx1 /dev/urandom | tr -d ' \n' >"$1"
    # Each container reads it as a user of its own. On the host, the folder keeps everyone else out.
    chmod 644 "$1"
}

# Alertmanager takes a password only as a bcrypt hash. macOS has htpasswd for that, and Linux has Perl.
make_login() {
    [ ! -d "$2" ] || rmdir "$2"
    if command -v htpasswd >/dev/null; then
        hash=$(htpasswd -niB "" <"$1" | tr -d ':\n')
    else
        salt=$(od -An -N11 -tx1 /dev/urandom | tr -d ' \n')
        # shellcheck disable=SC2016 # these are Perl's variables
        hash=$(perl -e 'chomp($_ = <STDIN>); print crypt($_, q($2b$05$) . shift)' "$salt" <"$1" 2>/dev/null || true)
    fi
    case $hash in
    \$2*) printf 'basic_auth_users:\n  admin: %s\n' "$hash" >"$2" ;;
    *) fail "cannot hash Alertmanager's password; install htpasswd (apache2-utils or httpd-tools), and run this again" ;;
    esac
    chmod 644 "$2"
}

case "$*" in
"" | --single) use_hermes_bot="" ;;
--use-hermes-bot) use_hermes_bot=true ;;
*) fail "usage: [HERMES_HOME=DIR] sh deploy/setup.sh [--use-hermes-bot | --single]; it asks for the token" ;;
esac
root=$(CDPATH='' cd "$(dirname "$0")/.." && pwd)
umask 077

if [ -e "$root/.env" ]; then
    echo "Kept .env; edit it, or delete it and run this again."
elif [ "$*" = --single ]; then
    write_single_env
else
    write_env
fi
if grep -q '^COMPOSE_FILE=docker-compose.single.yml' "$root/.env"; then
    echo "Now run: docker compose run --rm monitor hermes-bridge setup"
    exit
fi
[ "$*" != --single ] || fail ".env is that of the full stack; delete it, and run this again"

cd "$root"
mkdir -p deploy/secrets/channels
chmod 700 deploy/secrets
chmod 755 deploy/secrets/channels
for secret in alertmanager-password alertmanager-token grafana-password metrics-token; do
    make_secret "deploy/secrets/$secret"
done
make_login deploy/secrets/alertmanager-password deploy/secrets/alertmanager-login
# A checkout made under a strict umask would hide these from the containers.
chmod -R a+rX deploy/alertmanager deploy/hermes-exporter deploy/prometheus grafana/json grafana/provisioning

echo "Now run: docker compose up -d"
echo "The user of Grafana and of Alertmanager is admin; their passwords are in deploy/secrets."
