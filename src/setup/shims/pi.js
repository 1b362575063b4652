import { ask, wiring } from "./carrier.js";

/** @param {any} pi */
export default function writefence(pi) {
  let hasStarted = false;

  /** @type {(event: string, host: any, fields?: object) => ReturnType<typeof ask>} */
  const tell = async (event, host, fields) => {
    const session_id = host.sessionManager.getSessionId();
    const answer = await ask(event, { cwd: host.cwd, session_id, ...fields });
    if (answer.message && host.hasUI) host.ui.notify(answer.message, "warning");
    else if (answer.message) console.error(answer.message);
    return answer;
  };

  /** @param {any} call */
  const tool = (call) => ({
    tool_name: call.toolName,
    tool_use_id: call.toolCallId,
    tool_input: call.input,
  });

  /** @type {Record<string, (event: any, host: any) => unknown>} */
  const handlers = {
    before_agent_start: async (_, host) => {
      const { note } = await tell(hasStarted ? "UserPromptSubmit" : "SessionStart", host);
      hasStarted = true;
      return note
        ? { message: { customType: "writefence", content: note, display: false } }
        : undefined;
    },
    tool_call: async (call, host) => {
      const { denial } = await tell("PreToolUse", host, tool(call));
      return denial ? { block: true, reason: denial } : undefined;
    },
    tool_result: async (call, host) => {
      const { content, structuredContent, isError } = call;
      const tool_response = content.map((/** @type {any} */ part) => part.text ?? "").join("\n");
      const event = isError ? "PostToolUseFailure" : "PostToolUse";
      const { note } = await tell(event, host, { ...tool(call), tool_response });
      return note
        ? { content: [...content, { type: "text", text: note }], structuredContent }
        : undefined;
    },
    agent_settled: (_, host) => tell("Stop", host),
    session_shutdown: async (_, host) => {
      if (hasStarted) await tell("SessionEnd", host);
      hasStarted = false;
    },
  };
  for (const [event, handler] of Object.entries(handlers)) pi.on(event, handler);

  const [command, ...args] = wiring.server ?? [];
  if (command && !pi.getMcpServers?.().some((/** @type {any} */ it) => it.name === "writefence")) {
    pi.registerMcpServer?.("writefence", { command, args });
  }
}
