// Loading, polling and changing things, with their failures shown.

import { ApiError } from "./api.js";
import { capitalised } from "./format.js";
import { announce, clearTrouble, showTrouble } from "./notices.js";

/** A function that runs `load(signal)`, and ends its last run so that no late answer is drawn. */
export function loader(pageSignal, load) {
  let run = new AbortController();
  return async () => {
    run.abort();
    run = new AbortController();
    const signal = AbortSignal.any([pageSignal, run.signal]);
    try {
      await load(signal);
      clearTrouble();
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof ApiError)) throw error;
      showTrouble(error);
    }
  };
}

/** Calls `reload` now, and after each `pause()` seconds while the tab can be seen. */
export async function poll(signal, reload, pause) {
  await reload();
  while (!signal.aborted) {
    await new Promise((wake) => setTimeout(wake, 1000 * pause()));
    if (!document.hidden && !signal.aborted) await reload();
  }
}

/** Runs one change at a time, so a double click makes one. It may return news to announce. */
export async function change(work) {
  const { classList } = document.body;
  if (classList.contains("changing")) return;
  classList.add("changing");
  try {
    const news = await work();
    if (news) announce(news);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    announce(`${capitalised(error.message)}.`, { failed: true });
  } finally {
    classList.remove("changing");
  }
}
