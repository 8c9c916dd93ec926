// Training jobs and model versions, and the controls for both.

import { call } from "../lib/api.js";
import { drawer, html } from "../lib/dom.js";
import { confirmed } from "../lib/notices.js";
import { change, loader, poll } from "../lib/tasks.js";
import { card, heading } from "../parts/blocks.js";
import { activeJobs, finishedJobs, isActive } from "./models_jobs.js";
import { versionList } from "./models_versions.js";

const BUSY_SECONDS = 1;
const IDLE_SECONDS = 5;
const SHOWN_JOBS = 10;

export function modelsPage(signal) {
  /** `question` is the arguments of `confirmed`, for a change that shoppers would notice. */
  const post = (path, news, question) =>
    change(async () => {
      if (question && !(await confirmed(...question))) return null;
      await call("POST", `admin/${path}`);
      reload();
      return news;
    });
  const actions = {
    cancel: (id) => post(`jobs/${id}/cancel`, "The job is cancelled."),
    promote: (version) =>
      post(`models/${version}/promote`, `Model ${version} is in service.`, [
        `Promote model ${version}?`,
        "It will answer every request at once, without passing the gate again. Any pin is lifted.",
        "Promote",
      ]),
    rollBack: (version) =>
      post("models/rollback", "Rolled back, and pinned.", [
        `Roll back to model ${version}?`,
        "It will answer every request at once. It is pinned, so training promotes nothing until you lift the pin.",
        "Roll back",
      ]),
    release: () => post("models/release", "The pin is lifted."),
  };

  const [versions, finished] = [html("div"), html("div")];
  const opened = new Set(); // the ids of the entries whose details are open
  const [active, drawActive] = activeJobs(actions);
  const drawVersions = drawer(versions, (listing) => versionList(listing, actions, opened));
  const drawFinished = drawer(finished, (jobs) => finishedJobs(jobs, opened));
  let isBusy = false;
  let inService = null;
  const reload = loader(signal, async (signal) => {
    const { jobs } = await call("GET", "admin/jobs", { query: { limit: SHOWN_JOBS }, signal });
    // After the jobs, so that a job never shows as promoted before its model does.
    const listing = await call("GET", "admin/models", { signal });
    if (listing.model_version !== inService) opened.add((inService = listing.model_version));
    isBusy = jobs.some(isActive);
    drawActive(jobs.filter(isActive).reverse());
    drawVersions(listing);
    drawFinished(jobs.filter((job) => !isActive(job)));
  });
  poll(signal, reload, () => (isBusy ? BUSY_SECONDS : IDLE_SECONDS));

  const retrain = () => post("retrain", "A training is queued.");
  return [
    heading("Models", html("button.primary", { onclick: retrain }, "Train now")),
    active,
    card("Versions", versions),
    card("Finished jobs", finished),
  ];
}
