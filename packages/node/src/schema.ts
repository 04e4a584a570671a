/** The JSON Schema of a tool's input. */

export type JsonSchema = { readonly type: "object"; readonly [keyword: string]: unknown };

export interface Issue {
  readonly message: string;
  readonly path?: ReadonlyArray<PropertyKey | { readonly key: PropertyKey }> | undefined;
}

type Validated<Input> =
  | { readonly value: Input; readonly issues?: undefined }
  | { readonly issues: ReadonlyArray<Issue> };

interface ConverterOptions {
  target: "draft-2020-12";
  libraryOptions?: Record<string, unknown> | undefined;
}

/** A schema of Zod 4.2 or later, or of another library that follows Standard JSON Schema. */
export interface StandardSchema<Input> {
  readonly "~standard": {
    readonly vendor?: string;
    readonly validate: (value: unknown) => Validated<Input> | Promise<Validated<Input>>;
    readonly jsonSchema: { readonly input: (options: ConverterOptions) => object };
  };
}

/** One part of a Zod schema, and the JSON Schema that Zod has made of it. */
interface ZodPart {
  zodSchema: { _zod: { def: { type: string; coerce?: boolean; values?: unknown[] } } };
  jsonSchema: object;
  path?: (string | number)[];
}

/** The types of Zod that a model can send as text, if they coerce it. */
const AS_TEXT = new Map([
  ["date", { type: "string", format: "date-time" }],
  ["bigint", { type: "string", pattern: "^-?[0-9]+$" }],
]);
/** The types of Zod that cannot be told to a model, or that no JSON would pass. */
const UNSENDABLE = new Set(["custom", "file", "function", "map", "nan", "set", "symbol"]);
const ZOD_OPTIONS = { unrepresentable: "any", override: describeZodPart };

/** Throws a `TypeError` that gives the reason, if a model cannot send such an input. */
export function jsonSchema(name: string, input: StandardSchema<unknown> | JsonSchema): object {
  const standard = (input as Partial<StandardSchema<unknown>>)["~standard"];
  const schema: { type?: unknown } = standard ? convert(name, standard) : input;
  // A union of objects has no `type`.
  const isUnion = standard !== undefined && schema.type === undefined;
  if (schema.type === "object" || isUnion) return schema;
  throw new TypeError(`${name}: its input must be z.object(…), or a JSON Schema of an object`);
}

function convert(name: string, standard: StandardSchema<unknown>["~standard"]): object {
  if (!standard.jsonSchema) {
    throw new TypeError(
      `${name}: its input gives no JSON Schema; use Zod 4.2 or later, and not zod/mini`,
    );
  }
  const libraryOptions = standard.vendor === "zod" ? ZOD_OPTIONS : undefined;
  try {
    return standard.jsonSchema.input({ target: "draft-2020-12", libraryOptions });
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : String(cause);
    throw new TypeError(`${name}: its input gives no JSON Schema: ${reason}`, { cause });
  }
}

/** Zod would refuse every date and BigInt, even one that it can make from text. */
function describeZodPart({ zodSchema, jsonSchema, path = [] }: ZodPart): void {
  const { type, coerce, values = [] } = zodSchema._zod.def;
  const keys = path.filter((_, position) => path[position - 1] === "properties");
  const refusal = `a model cannot send \`${keys.join(".") || "arguments"}\` as a ${type}`;
  const asText = AS_TEXT.get(type);
  if (asText && !coerce) throw new TypeError(`${refusal}; use z.coerce.${type}()`);
  if (UNSENDABLE.has(type)) throw new TypeError(`${refusal} in JSON`);
  if (values.some((value) => typeof value === "bigint")) throw new TypeError(`${refusal} BigInt`);
  Object.assign(jsonSchema, asText);
}
