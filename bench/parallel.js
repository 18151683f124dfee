/** Calls `work` for each index below `count`, with so many calls under way at once. */
export async function inParallel(count, work, atOnce = 8) {
  let next = 0;
  const worker = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: atOnce }, worker));
}
