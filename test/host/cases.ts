/** Plays a contract's cases in order, and gives by title what each saw. An error is the last thing that a case sees. */
export async function observeCases(cases, driver) {
  const seen = {};
  for (const [title, { observe }] of Object.entries(cases)) {
    seen[title] = [];
    try {
      for await (const each of observe(driver)) seen[title].push(each);
    } catch (error) {
      seen[title].push(String(error));
    }
  }
  return seen;
}
