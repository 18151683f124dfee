export function nextSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => process.on("SIGTERM", resolve).on("SIGINT", resolve));
}
