// Version 0.1 guessed a dialect from the file's text. What it recorded can be recognised and given back only by reading
// the file as it did. No new edit is made this way.
import { same } from "../core/spelling.ts";
import { insidePhpQuotes, MYSQL, PHP, PLAIN, type IniDialect } from "./dialects.ts";

const GUESSED_PHP: IniDialect = {
  ...PHP,
  names: undefined,
  lacks: [],
  read: (source) => insidePhpQuotes(source) ?? source,
};

/** The first match wins. */
const SIGNS: [IniDialect, RegExp][] = [
  [GUESSED_PHP, /^[ \t]*\[(php|opcache|xdebug|apcu|mail function|cli server)\]/im],
  [{ ...MYSQL, foldSection: same, lacks: [] }, /^[ \t]*(\[(mysql|mariadb|galera|client)[\w.-]*\]|!include)/m],
  [{ ...PLAIN, fold: (key) => key.toLowerCase().replace(/\s+/g, " ") }, /^[ \t]*\[global\]/im],
  [
    GUESSED_PHP,
    /^[ \t]*((opcache|xdebug|apc)\.\w+|date\.timezone|session\.save_\w+|(zend_)?extension|upload_max_filesize)[ \t]*=/m,
  ],
];

export function guessedDialect(text: string): IniDialect {
  return SIGNS.find(([, sign]) => sign.test(text))?.[0] ?? PLAIN;
}
