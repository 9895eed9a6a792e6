// A flag for each of a convergence's options.
import { type Command, Option } from "commander";
import { type Options, optionsSchema, spellings } from "../../converge/options.ts";
import { invalidInput } from "../../system/errors.ts";
import { duration, repeated, wholeNumber } from "../flags.ts";

type SomeOptions = { shape: Partial<typeof optionsSchema.shape> };

const flagsOf = ({ shape }: SomeOptions) =>
  Object.entries(shape).map(([name, optional]) => {
    const flag = spellings.get(optional)?.flag ?? "";
    return { name, flag, schema: optional.unwrap() };
  });

const FLAGS = flagsOf(optionsSchema);

function parserOf(flag: string, { type }: { type: string }) {
  if (flag.endsWith("<time>")) return (text: string) => (text === "0" ? 0 : duration(text));
  return type === "array" ? repeated : type === "number" ? wholeNumber(1) : undefined;
}

export function addOptionFlags(command: Command, options: SomeOptions = optionsSchema): Command {
  for (const { name, flag, schema } of flagsOf(options)) {
    const parse = parserOf(flag, schema);
    const [meaning = "", fallback] = (schema.description ?? "").split(". Default: ");
    const notes = [
      meaning.replace(/^./, (first) => first.toLowerCase()),
      parse === repeated && "; repeatable",
      fallback && ` (default: ${fallback})`,
    ];
    const option = new Option(flag, name === "review" ? "rely on the checks alone" : notes.filter(Boolean).join(""));
    command.addOption(parse ? Object.assign(option, { parseArg: parse }) : option);
    if (name === "setup") command.option("--no-setup", "run the checks with no set-up");
  }
  return command;
}

export function optionsOf(flags: object): Options {
  const given = FLAGS.map(({ name, flag }) => [name, Reflect.get(flags, new Option(flag).attributeName())]);
  const { data, error } = optionsSchema.safeParse(Object.fromEntries(given));
  if (!error) return data;
  const [problem] = error.issues;
  const flag = FLAGS.find(({ name }) => name === problem?.path[0])?.flag.split(" ")[0];
  throw invalidInput(`${flag} has a wrong value. ${problem?.message}.`);
}
