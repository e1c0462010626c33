# shellcheck shell=sh
# Passes connections from port $1 to the app's port $2. While nothing listens there, it holds each for up to a minute.
case $POD_IP in
*:*) family=TCP6 host=[$POD_IP] ;;
*) family=TCP4 host=$POD_IP ;;
esac
exec socat "$family-LISTEN:$1,fork,reuseaddr,nodelay,backlog=256" "$family:$host:$2,nodelay,retry=6000,interval=0.01"
