// The names of the containers that a replacement has set aside.

/** The id makes the name one that no other container has. */
export function asideName(name: string, id: string, isOriginal: boolean): string {
  return `${name}.lightfoot-${isOriginal ? "original" : "former"}-${id.slice(0, 12)}`;
}

export function isAsideName(name: string): boolean {
  return /\.lightfoot-(original|former)-/.test(name);
}
