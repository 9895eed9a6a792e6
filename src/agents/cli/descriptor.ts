// What the rest of Smithers knows of a harness. Nothing outside a harness's folder goes by its name.
import type { Environment } from "../../system/child-process.ts";
import type { LimitWindow } from "../contract.ts";
import type { ModelFamily } from "../models/models.ts";
import type { CliCommand, CliReader, CliRequest, CliTurn } from "./adapter.ts";
import type { SignIn, SignInSources } from "./sign-in.ts";

export interface HarnessDescriptor {
  /** What reports call it, such as `claude-code`. It is also its label. */
  engine: string;
  /** Looked for on `PATH`. */
  binary: string;
  /** Of the shipped harnesses that are installed, the lowest is preferred. Default: last. */
  rank?: number;
  /** The command that installs it. */
  install?: string;
  /** The arguments that print the help for the flags in use, and the flags that it leaves out. Default: `--help`. */
  help?: { args?: readonly string[]; unlisted?: readonly string[] };
  /** Errors that no retry can cure, each with what the user should do. */
  setupErrors?: readonly { sign: RegExp; fix: string }[];

  /** The command that logs in. */
  login?: string;
  /** Follows the advice to log in. */
  loginNote?: string;
  /** Where the login lives: the variable that moves it, and its usual place under the user's home. */
  configDir?: { variable: string; default: string };
  /** All the folders in `configDir` that hold any of a conversation. A call can then keep its own elsewhere. */
  transcripts?: readonly string[];
  /** Further places that other agents must not see. Each starts with `~/` or with a `$VARIABLE`. */
  hidden?: readonly string[];
  /** A command that exits with 0 when there is a login, and prints `loggedOut` when there is none. */
  status?: { args: readonly string[]; loggedOut: RegExp };
  /** With no `status`: the files in `configDir` that show a login, each with what it then holds if it can exist without one. */
  loginFiles?: Readonly<Record<string, RegExp | true>>;
  /** Asks how much of the subscription is spent, and calls no model. Its answer is a `PlanUsage`. */
  usage?: Question;

  /** The variable that `apiKey` goes in. */
  keyVariable?: string;
  /** For a harness that has to be handed the key that its user saved. That key then counts as `apiKey`. */
  savedKey?(configDir: string, env: Readonly<Environment>): string | undefined;
  /** The variable that `baseUrl` goes in. */
  baseUrlVariable?: string;
  /** Finds the way to pay, where that is neither the saved login nor `apiKey` in `keyVariable`. It must start nothing. */
  signIn?(sources: SignInSources): SignIn | undefined;
  /** The values of the option `cloud`, which `signIn` reads. */
  clouds?: readonly string[];
  /** Further inherited variables to remove: this harness's keys, tokens and marks of a parent session. */
  uninherited?: RegExp;
  /** What every harness has to know of this one's variables, since an agent may start another vendor's CLI. */
  variables?: VendorVariables;
  /** For one that ignores `TMPDIR`: the variable that moves its temporary files. */
  temporaryVariable?: string;

  /** With this, `smithers agents add` offers it. */
  account?: {
    title: string;
    /** The registry's models that it takes by id. Without one, it runs the model that it is set to. */
    family?: ModelFamily;
    /** The provider whose responses show the limits of its key. */
    api?: string;
  };
  /** For `smithers init`: its name in `agents.ts` if that is not `engine`, and the variable whose key it is to be given. */
  init?: { name?: string; keyVariable?(env: Readonly<Environment>): string | undefined };
  /** In a repository: the files and folders (ending in `/`) that it reads as instructions, and those that configure it. */
  projectFiles?: { instructions?: readonly string[]; settings?: readonly string[] };
  /** The tool that runs a command, and whether a call of it holds the whole command line of a shell. */
  shellTool?: { name: string; showsShell?: boolean };
  /** For when `AcpAgent` starts it. */
  acp?: AcpProgram;
  /** For `smithers gc`: removes the conversations that Smithers has kept for it since `cutoff` or before. Returns their ids. */
  removeOldSessions?(cutoff: number, dryRun: boolean): string[];
}

export interface VendorVariables {
  /** How they begin, less the `_`. One that ends in `KEY` or `TOKEN` is a credential, and one in `URL` an address. */
  prefixes?: readonly string[];
  /** Credentials that are named in another way. */
  credentials?: RegExp;
  /** Named like credentials, but they pay for nothing. */
  notCredentials?: RegExp;
  /** Like a credential, each outranks a login, and so moves the bill. */
  switches?: RegExp;
  /** The marks of a parent session, with which a CLI refuses to start or reports to that parent. */
  ofParent?: RegExp;
  /** Settings that have none of the prefixes. A confined harness inherits them. */
  settings?: RegExp;
  /** The `names` that mean nothing once an address or a switch that they are `of` has been removed. */
  dependent?: { names: RegExp; of: RegExp };
}

export interface AcpProgram {
  /** The binaries and npm packages that speak the protocol for it. */
  names: readonly string[];
  /** What they are always started with. */
  env?: Readonly<Record<string, string>>;
  /** The session modes in which it starts no sandbox of its own, which would not start inside ours. */
  unsandboxedModes?: readonly string[];
  /** For one that logs its retries and gives its `engine` as its name. Returns the function that stops following them. */
  followRetries?(configDir: string, sessionId: string, turn: CliTurn): (() => void) | Promise<(() => void) | undefined>;
}

/** Something to ask of a vendor's binary that is not a task. `read` gives the answer to `turn.succeed` as `output`. */
export interface Question {
  command: CliCommand;
  read(turn: CliTurn, request: CliRequest): CliReader;
}

export interface PlanUsage {
  windows: LimitWindow[];
  planType?: string;
  /** When the vendor gave the figures, if that was before this question. */
  seenAt?: number;
  /** The vendor says that the seat cannot be used, whatever its windows show. */
  refused?: boolean;
}
