// Written by `decisis connect opencode`, which replaces any edit. `decisis disconnect opencode` removes it.
import { spawn } from "node:child_process";

const COMMAND = [];
const SECONDS = 0;
const OFFERS_RULES = false;
const EVENTS = ["permission.asked", "permission.replied", "question.asked", "question.replied", "question.rejected"];

// A hook that has replied is kept for the next event, since starting one takes far longer than its work.
let spare = null;
// One that is older than this is let go, so that an upgrade takes effect.
const HOOK_SECONDS = 60;

function startHook() {
  const hook = spawn(COMMAND[0], [...COMMAND.slice(1), "--input", "lines"], { stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
  const forget = () => spare?.hook === hook && takeSpare();
  hook.on("error", forget).on("exit", forget);
  hook.stdin.on("error", () => {});
  hook.stdout.setEncoding("utf8");
  hook.keptUntil = performance.now() + HOOK_SECONDS * 1000;
  return hook;
}

function takeSpare() {
  const taken = spare;
  spare = null;
  clearTimeout(taken?.timer);
  return taken?.hook;
}

function keepSpare(hook) {
  takeSpare()?.stdin.end();
  const left = Math.max(hook.keptUntil - performance.now(), 0);
  spare = { hook, timer: setTimeout(() => takeSpare().stdin.end(), left).unref() };
}

// Resolves to Decisis's reply, or to {} whatever goes wrong, which leaves OpenCode's own prompt standing.
function consult(message, running) {
  return new Promise((resolve) => {
    const hook = takeSpare() ?? startHook();
    const timer = setTimeout(() => hook.kill(), Math.min(SECONDS * 1000, 2 ** 31 - 1)).unref();
    let output = "";
    const finish = () => {
      clearTimeout(timer);
      running.delete(hook);
      hook.off("error", finish).off("close", finish).stdout.off("data", read);
      try {
        resolve(JSON.parse(output) ?? {});
      } catch {
        resolve({});
      }
    };
    const read = (chunk) => {
      output += chunk;
      if (!output.endsWith("\n")) return;
      finish();
      if (hook.exitCode === null && hook.signalCode === null) keepSpare(hook);
    };
    if (/\.(asked|idle|after)$/.test(message.type ?? message.hook_event_name)) running.add(hook);
    hook.on("error", finish).on("close", finish).stdout.on("data", read);
    hook.stdin.write(`${JSON.stringify(message)}\n`);
  });
}

// The plugin's client has no method for a reason or for a question, so those go through its transport.
function post(client, url, body) {
  return client._client.post({ url, body, headers: { "Content-Type": "application/json" } });
}

async function answerQuestion(client, { id, questions }, answer) {
  if (answer.stop) return post(client, `/question/${id}/reject`, {});
  // Rejecting a question ends the turn, so a skip is sent as a typed answer.
  const answers = answer.reply === "reject" ? questions.map(() => [answer.message]) : answer.answers;
  if (answers) return post(client, `/question/${id}/reply`, { answers });
}

// One rejection rejects every open permission of its session, so a skip waits until only skips are left.
async function sendSkips(client, open, sessionID) {
  const left = [...open.values()].filter((one) => one.sessionID === sessionID);
  if (!left.length || !left.every((one) => one.skip)) return;
  left.forEach((one) => open.delete(one.id));
  const message = [...new Set(left.map((one) => one.skip))].join("\n");
  await post(client, `/permission/${left[0].id}/reply`, { reply: "reject", message });
}

async function answerPermission(client, open, { id, sessionID }, answer) {
  if (answer.reply === "once") return post(client, `/permission/${id}/reply`, { reply: "once" });
  if (answer.stop) return post(client, `/permission/${id}/reply`, { reply: "reject", message: answer.message });
  if (answer.reply !== "reject" || !open.has(id)) return;
  open.get(id).skip = answer.message;
  return sendSkips(client, open, sessionID);
}

export const Decisis = async ({ client, directory }) => {
  // `opencode run` settles each prompt itself, at once. Asking would only flash a notification, or record an
  // approval that never took effect.
  const isHeadless = process.argv.slice(2).find((word) => !word.startsWith("-")) === "run";
  // Ending a waiting hook withdraws its notification.
  const running = new Set();
  process.once("exit", () => running.forEach((child) => child.kill()));
  // Unanswered permissions, by id; and the arguments of shell calls, whose folder no event names, by session and call.
  const open = new Map();
  const calls = new Map();

  // Each session's parent, or null; and the sessions whose last message went to the plan agent.
  const parents = new Map();
  const planning = new Set();

  async function rootOf(id) {
    if (!parents.has(id)) {
      try {
        parents.set(id, (await client.session.get({ path: { id } })).data.parentID ?? null);
      } catch {
        return id;
      }
    }
    return parents.get(id) ? rootOf(parents.get(id)) : id;
  }

  async function report(sessionID, message) {
    const rootSessionID = await rootOf(sessionID);
    const permission_mode = planning.has(rootSessionID) ? "plan" : "default";
    return consult({ ...message, cwd: directory, rootSessionID, permission_mode }, running);
  }

  async function relay({ type, properties }) {
    const { id, sessionID } = properties;
    if (type === "permission.asked") open.set(id, { id, sessionID });
    if (type === "permission.replied" && open.delete(properties.requestID) && properties.reply !== "reject") {
      sendSkips(client, open, sessionID).catch(() => {});
    }
    const workdir = calls.get(sessionID)?.get(properties.tool?.callID)?.workdir;
    const answer = await report(sessionID, { type, properties, workdir });
    if (type === "question.asked") await answerQuestion(client, properties, answer);
    if (type === "permission.asked") await answerPermission(client, open, properties, answer);
    if (answer.stop) await client.session.abort({ path: { id: sessionID } });
  }

  // A finished turn waits for the person only while they are away. Their reply is the session's next message.
  async function offerTurn(sessionID) {
    const path = { id: sessionID };
    const { info, parts } = (await client.session.messages({ path, query: { limit: 1 } })).data.at(-1);
    const finished = info.role === "assistant" && !info.error && info.finish !== "tool-calls";
    const last_words = parts.filter((part) => part.type === "text").map((part) => part.text).join("\n");
    const { prompt, ends_planning } = await report(sessionID, { hook_event_name: "session.idle", sessionID, finished, last_words });
    if (!prompt) return;
    const agent = ends_planning ? "build" : (info.agent ?? info.mode);
    const model = { providerID: info.providerID, modelID: info.modelID };
    await client.session.promptAsync({ path, body: { agent, model, variant: info.variant, parts: [{ type: "text", text: prompt }] } });
  }

  // The system prompt is put together for each request, so a session's rules are fetched once and kept.
  const offers = new Map();

  async function offerRules({ sessionID }, { system }) {
    if (!sessionID) return;
    if (!offers.has(sessionID)) offers.set(sessionID, report(sessionID, { hook_event_name: "session.start", sessionID }));
    const { context } = await offers.get(sessionID);
    if (context) system.push(context);
  }

  return {
    ...(OFFERS_RULES && { "experimental.chat.system.transform": offerRules }),
    "chat.message": async ({ sessionID, agent }, { message, parts }) => {
      planning[(message?.agent ?? agent) === "plan" ? "add" : "delete"](sessionID);
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic && !part.ignored);
      const prompt = typed.map((part) => part.text).join("\n");
      if (prompt) await report(sessionID, { hook_event_name: "chat.message", sessionID, prompt });
    },
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      if (tool === "bash") calls.set(sessionID, (calls.get(sessionID) ?? new Map()).set(callID, args));
      const answer = await report(sessionID, { hook_event_name: "tool.execute.before", sessionID, tool, args });
      if (answer.reply === "reject") throw new Error(answer.message);
    },
    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      const ran = { tool, args: args ?? calls.get(sessionID)?.get(callID), exit: result?.metadata?.exit, tool_output: result?.output };
      const { context, stop } = await report(sessionID, { hook_event_name: "tool.execute.after", sessionID, ...ran });
      if (context) result.output += `\n\n${context}`;
      if (stop) client.session.abort({ path: { id: sessionID } }).catch(() => {});
    },
    event: async ({ event }) => {
      if (event.type === "session.idle") {
        // An aborted turn drops its permissions without a reply.
        const { sessionID } = event.properties;
        calls.delete(sessionID);
        open.forEach((one) => one.sessionID === sessionID && open.delete(one.id));
        if (!isHeadless) offerTurn(sessionID).catch(() => {});
      }
      // Not awaited: OpenCode must go on, and show its own prompt, while the person is asked.
      if (!isHeadless && EVENTS.includes(event.type)) relay(event).catch(() => {});
    },
  };
};
