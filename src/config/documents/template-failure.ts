/** A failure in our own words. Liquid's errors quote the template and its values, so none is passed on. */
export class TemplateFailure extends Error {}

/** A filter chose by a key or a group that nothing has. The message leaves its name out, since that may be secret. */
export class Unmatched extends TemplateFailure {
  /** The message with the name, if the template writes that out. */
  readonly named: { name: string; message: string } | undefined;

  constructor(word: (name?: string) => string, name: string | undefined) {
    super(word());
    this.named = name === undefined ? undefined : { name, message: word(name) };
  }
}
