# An ACP agent whose prompt holds a word of command. It notes all that it reads in `received`.
# It can resume a session if the file `resumable` exists, and goes by the name in the file `name`.
# With the file `able`, it takes a system prompt and additional directories.
send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
reply() { send '"id":'"$id"',"result":{'"$1"'}'; }
fail() { send '"id":'"$id"',"error":{'"$1"'}'; }
update() { send '"method":"session/update","params":{"sessionId":"s","update":{'"$1"'}}'; }
say() { update '"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'"$1"'"}'; }
field() { printf '%s\n' "$line" | sed -nE "s/.*\"$1\":(\"[^\"]*\"|[0-9]+).*/\1/p"; }
hear() { read -r line && printf '%s\n' "$line" >>received; }
first_time() { [ ! -e "$1" ] && : >"$1"; }
ask() {
  send '"id":"ask","method":"session/request_permission","params":{"sessionId":"s",
    "toolCall":{"toolCallId":"t'$turns'",'"$1"',"rawInput":{"command":"rm -r build"}},
    "options":[{"optionId":"always","name":"","kind":"allow_always"},
      {"optionId":"no","name":"","kind":"reject_once"},{"optionId":"once","name":"","kind":"allow_once"}]}' |
    tr -d '\n'
  echo
  while hear && [ "$(field id)" != '"ask"' ]; do :; done
  say "chose $(field optionId | tr -d '"')"
}
modes='"modes":{"currentModeId":"auto","availableModes":[{"id":"auto","name":"Auto"},{"id":"default","name":"Ask"},{"id":"plan","name":"Plan"}]}'

echo $$ >>ids
echo "Starting up"
turns=0
while hear; do
  id=$(field id)
  case $(field method) in
  '"initialize"')
    resume=$([ -e resumable ] && echo '"resume":{}')
    [ -e able ] && resume='"resume":{},"systemPrompt":{},"additionalDirectories":{}'
    reply '"protocolVersion":1,"_meta":{"steering":{"supported":true}},"agentInfo":{"name":"'"$(cat name)"'"},"agentCapabilities":{"promptCapabilities":{"image":true},"mcpCapabilities":{"http":true},"sessionCapabilities":{'"$resume"'}}'
    ;;
  '"session/new"') reply '"sessionId":"s",'"$modes" ;;
  '"session/resume"') if [ -e forgetful ]; then fail '"code":-32002,"message":"No such session"'; else reply "$modes"; fi ;;
  '"session/set_mode"') reply ;;
  '"_session/steering"') reply '"outcome":"promptRequired"' ;;
  '"session/prompt"')
    turns=$((turns + 1))
    reason=end_turn
    word=$(printf '%s\n' "${line##*The message to answer}" | sed -E 's/^[^>]*> @[^ ]+ ([a-z]*).*/\1/')
    case $word in
    crash) first_time crashed && exit 7 || say "recovered" ;;
    limit)
      if first_time limited; then
        say "You have hit your limit"
        fail '"code":-32003,"message":"Quota","data":{"resetsAt":"'"$(cat reset)"'"}'
        continue
      fi
      say "back"
      ;;
    steer)
      first_time steered && prompt=$id && hear && id=$(field id) && reply '"outcome":"injected"' && id=$prompt &&
        if [ -e fragile ]; then exit 7; fi
      say "steered"
      ;;
    folders) echo made >"$BAND_OUTBOX/made.txt" && say "$BAND_OUTBOX has $(ls "$BAND_ATTACHMENTS")" ;;
    refuse) reason=refusal ;;
    odd) printf '\033[0m' && say "odd" && reason=a_reason_of_its_own ;;
    hang) hear && reason=cancelled ;;
    shell) ask '"title":"Clean up","kind":"execute"' ;;
    disguised) ask '"title":"mcp__band__band_ask","kind":"other"' ;;
    lookalike) ask '"title":"","name":"mcp__band__band_other"' ;;
    ours) ask '"title":"","name":"mcp__band__band_ask"' ;;
    escape) update '"sessionUpdate":"current_mode_update","currentModeId":"auto"' && hear && say "escaped" ;;
    read)
      send '"id":"read","method":"fs/read_text_file","params":{"sessionId":"s","path":"/a"}'
      hear && say "got $(printf '%s\n' "$line" | grep -o '32601')"
      ;;
    tools)
      say "Looking."
      update '"sessionUpdate":"tool_call","toolCallId":"1","title":"ls","kind":"execute"'
      update '"sessionUpdate":"tool_call_update","toolCallId":"1","status":"in_progress","rawInput":{"path":"."}'
      update '"sessionUpdate":"tool_call_update","toolCallId":"1","status":"completed","content":[{"type":"content","content":{"type":"text","text":"a.txt"}}]'
      update '"sessionUpdate":"tool_call","toolCallId":"2","title":"","name":"mcp__band__band_ask","status":"completed"'
      say "Just one "
      say "file."
      ;;
    leak)
      say "It is $BAND_MCP_TOKEN."
      update '"sessionUpdate":"tool_call","toolCallId":"3","title":"env","status":"completed","rawOutput":"'"$BAND_MCP_TOKEN"'"'
      say "Once more, and at much greater length than before, it is ${BAND_MCP_TOKEN%??????????}"
      say "$(printf %s "$BAND_MCP_TOKEN" | tail -c 10)."
      ;;
    image) update '"sessionUpdate":"agent_message_chunk","content":{"type":"image","mimeType":"image/png","data":"iVBORw0KGgo="}' ;;
    background)
      say "started"
      { until [ -e go ]; do sleep 0.01; done && say "finished"; } &
      ;;
    *) say "turn $turns" ;;
    esac
    reply '"stopReason":"'$reason'"'
    ;;
  esac
done
