import { ask } from "./carrier.js";

let cwd = process.cwd();
/** @type {string | undefined} */
let sessionId;
/** @type {Set<string>} */
const started = new Set();

/** @type {(event: string, agent: any, fields?: object) => ReturnType<typeof ask>} */
function tell(event, { agentId, parentAgentId, agentRole }, fields) {
  sessionId ??= parentAgentId ?? agentId;
  const agent_id = parentAgentId || agentRole === "teammate" ? agentId : undefined;
  return ask(event, { cwd, session_id: sessionId, agent_id, ...fields });
}

/** @param {any} call */
function tool({ toolCall, input }) {
  return { tool_name: toolCall.toolName, tool_use_id: toolCall.toolCallId, tool_input: input };
}

export default {
  name: "writefence",
  manifest: { capabilities: ["hooks"] },
  /** @param {unknown} _ @param {any} host */
  setup(_, host) {
    cwd = host.cwd ?? cwd;
    sessionId = host.session?.sessionId ?? sessionId;
    host.onDispose?.(() => (started.size > 0 ? tell("SessionEnd", {}) : undefined));
  },
  hooks: {
    /** @param {any} run */
    async beforeRun({ snapshot }) {
      const event = started.has(snapshot.agentId) ? "UserPromptSubmit" : "SessionStart";
      started.add(snapshot.agentId);
      return { appendContext: (await tell(event, snapshot)).note };
    },
    /** @param {any} call */
    async beforeTool(call) {
      const { denial } = await tell("PreToolUse", call.snapshot, tool(call));
      return denial ? { skip: true, reason: denial } : undefined;
    },
    /** @param {any} call */
    async afterTool(call) {
      const { output, isError } = call.result;
      const event = isError ? "PostToolUseFailure" : "PostToolUse";
      const { note, message } = await tell(event, call.snapshot, {
        ...tool(call),
        tool_response: output,
      });
      // A plugin has no other way to the user.
      return { appendContext: [note, message].filter(Boolean).join("\n") || undefined };
    },
    /** @param {any} run */
    async afterRun({ snapshot }) {
      await tell(snapshot.parentAgentId ? "SessionEnd" : "Stop", snapshot);
    },
  },
};
