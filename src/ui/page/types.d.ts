// What the server sends. Times are milliseconds since 1970, by the store's clock.

export interface State {
  digest: string;
  now: number | null;
  root: string;
  me: string;
  store: string;
  next_event: number;
  last_entry: number;
  tally: { since: number | null; stopped: number; merged: number };
  agents: Agent[];
  members: { name: string; status: string; presence: string }[];
  claims: Claim[];
  more_claims: number;
  files: KnownFile[];
  more_files: number;
  tasks: Task[];
  more_tasks: boolean;
}

export interface Agent {
  name: string;
  idle?: boolean;
  host: string | null;
  title: string | null;
  worktree: string | null;
  branch: string | null;
  last_active: string | null;
}

export interface Uncommitted {
  agent: string;
  title?: string;
  worktree: string;
  removed?: boolean;
  branch: string | null;
  files: { added: number; removed: number }[];
}

export interface Side {
  worktree: string | null;
  branch: string | null;
  agents: string[];
  exists: boolean;
}

export interface Conflict {
  path: string;
  sides: Side[];
  hunks: { line: number; sides: string[] }[];
}

export type WorkId = { by: string; worktree: string };
/** One of these. */
export type Undoable = { event?: number; turn?: WorkId; all?: WorkId };

export interface FileDiffs {
  files: {
    path: string;
    renamed_from?: string;
    mode_changed?: boolean;
    uncertain?: boolean;
    perhaps_by?: string[];
    builds_on?: string[];
    built_on_by?: string[];
    comparison: Comparison;
  }[];
  more: number;
}

export interface Claim {
  path: string;
  holder: string;
  purpose: string | null;
  offered_by: string | null;
  deadline: number;
  length: number;
}

export type Mesi = "modified" | "exclusive" | "shared" | "invalid";

export interface KnownFile {
  path: string;
  exists: boolean;
  shared: boolean;
  version: number;
  author: string;
  at: number | null;
  states: Record<string, Mesi>;
}

export interface Task {
  id: number;
  from: string;
  to: string;
  text: string;
  state: string;
  remark: string | null;
}

export interface Happening {
  id: number;
  at: number;
  action: string;
  agent: string;
  path: string;
  is_document: boolean;
  version: number | null;
  fate: "created" | "deleted" | null;
  reason: string | null;
  note: string | null;
  merged: boolean;
  stopped: boolean;
}

export interface Message {
  id: number;
  at: number;
  from: string;
  to: string;
  kind: string;
  text: string;
}

export type Comparison =
  | { kind: "text"; hunks: string; creates: boolean; deletes: boolean }
  | { kind: "binary" | "too_long" | "line_ends" | "encoding" };

export interface Refusal {
  reason: string;
  detail: string;
  path?: string;
  changed_by?: string[];
  held_by?: string;
}

/** Each route's arguments and answer. */
export interface Routes {
  state: [{ have?: string; find: string }, State];
  events: [
    { path?: string; after?: number; before?: number },
    { events: Happening[]; more: boolean },
  ];
  messages: [{ before?: number }, { messages: Message[]; more: boolean }];
  change: [{ of: { file: string } | { document: string }; version: number }, Comparison];
  preview: [
    { path: string; version: number },
    { current: number; view: string; comparison: Comparison; drops: string[] },
  ];
  changes: [object, { changes: Uncommitted[] }];
  conflicts: [object, { conflicts: Conflict[] }];
  work: [WorkId, FileDiffs];
  /** Without a plan, it is a dry run. */
  undo: [
    { of: Undoable; plan?: string },
    FileDiffs & { by: string[]; plan: string; left: string[] },
  ];
  restore: [{ path: string; version: number; base: string }, { version: number }];
  release: [{ path: string; holder: string; deadline: number }, object];
  say: [{ text: string }, { id: number }];
}

export type Child = Node | string | false | null | undefined;
