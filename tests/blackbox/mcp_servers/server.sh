# An MCP server over standard input. A tool's name says what it does, and its arguments are more tools' names.

answer() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
say() { answer "{\"content\":[{\"type\":\"text\",\"text\":\"$1\"}]}"; }

tools=
for name in die environment flood hang pid spawn "$@"; do
  tools="$tools${tools:+,}{\"name\":\"$name\",\"inputSchema\":{\"type\":\"object\"}}"
done

echo 'A banner, which is no message.'
while read -r line; do
  id=${line#*\"id\":}
  id=${id%%,*}
  case $line in
    *'"initialize"'*)
      answer '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *'"tools/list"'*) answer "{\"tools\":[$tools]}" ;;
    *'"name":"die"'*) echo "The last call was $line" >&2; exit 3 ;;
    *'"name":"environment"'*) say "$(env | tr '\n' ' ')" ;;
    *'"name":"flood"'*) yes ;;
    *'"name":"hang"'*) sleep 600 ;;
    *'"name":"pid"'*) say $$ ;;
    *'"name":"spawn"'*) (trap '' TERM; exec sleep 600) & say $! ;;
  esac
done
