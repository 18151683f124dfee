import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchChromium, visit } from "./browser.ts";

/** One Chromium for a file's tests. A page fails its test if it threw, broke its policy, or was loaded again. */
export function pages() {
  let browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser?.close());
  const open = async (url, options = {}) => {
    const { page, seen } = await visit(browser, url, options);
    onTestFinished(async () => {
      await page.close();
      expect(seen).toEqual({ loads: 1, troubles: [] });
    });
    return page;
  };
  return { open, blank: () => browser.newPage() };
}

/** Waits until the element has that text. */
export function shows(locator, hasText) {
  return locator.filter({ hasText }).first().waitFor();
}

export function focused(page) {
  return page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
}

export function tab(page, name) {
  return page.getByRole("navigation", { name: "Views" }).getByRole("link", { name });
}
