import "./screens/page.css";
import "./screens/calibration/calibration.css";
import "./paradigms/teaching/teaching.css";

import { PARADIGMS } from "./paradigms";
import { calibration } from "./screens/calibration/timeline";
import { closingQuestions, finishRun, hasEnded } from "./screens/closing";
import { arrive, checkDevice, enrol, meetsRequirements, type StudyLink } from "./screens/enrolment";
import { escapeHtml, find } from "./screens/html";
import { instructions } from "./screens/instructions";
import * as notices from "./screens/notices";
import { actionStep, runTimeline, showPosition } from "./screens/steps";
import { survey } from "./screens/survey";
import { formatDateTime, hasText, setTexts, text } from "./screens/texts";
import * as withdrawal from "./screens/withdrawal";
import { Session } from "./session";
import { ignoreRepeatedPresses } from "./timing/presses";
import { ApiError, retryNow } from "./transport/api";
import * as knownRuns from "./transport/known-runs";
import type { Enrolment, Welcome } from "./transport/payloads";

interface Config extends StudyLink {
  texts: Record<string, string>;
}

let session: Session | undefined;

async function main(): Promise<void> {
  const config = JSON.parse(find(document, "#config", HTMLElement).textContent) as Config;
  setTexts(config.texts);
  ignoreRepeatedPresses();
  hideFromBackButton();
  addEventListener("online", retryNow);

  const remembered = knownRuns.recallRun();
  if (remembered) await startSession(remembered);
  const welcome = await arrive(config);
  if (welcome.enrolment) await resumeRun(welcome.enrolment, welcome);
  else await enrolVisitor(config, welcome);
}

/** The Back button can restore a page as it was, and someone else may be next at this browser. */
function hideFromBackButton(): void {
  addEventListener("pagehide", () => (document.body.hidden = true));
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
}

/** Once there is a session, every page offers the claim code and the Withdraw button. */
async function startSession(enrolment: Enrolment): Promise<Session> {
  if (session?.token === enrolment.token) session.enrolment = enrolment;
  else session = await Session.recover(enrolment);
  notices.setClaimCode(enrolment.claim_code);
  withdrawal.offerWithdrawal(session, showError);
  return session;
}

function endSession(): void {
  session = undefined;
  notices.setClaimCode(undefined);
  withdrawal.hideWithdrawal();
}

async function enrolVisitor(link: StudyLink, welcome: Welcome): Promise<void> {
  // The server no longer has the run that this browser remembered.
  if (session) await knownRuns.forgetRun(session.token, session.outbox);
  endSession();
  const result = await enrol(link, welcome);
  if (typeof result === "object") {
    knownRuns.rememberRun(result, notices.returnsToStation(welcome.exits.no_consent));
    // Enrolling at a station closes the run of whoever sat there before.
    void knownRuns.cleanUpClosedRuns(result.token);
    await takePart(await startSession(result));
    return;
  }
  const begunMeanwhile = knownRuns.recallRun();
  if (begunMeanwhile) {
    await startSession(begunMeanwhile);
    notices.showReloadEnding("other_window");
  } else {
    const name = result === "no_consent" ? "declined" : "wrong_device";
    void notices.showEnding(text(name) + notices.handBackHtml(welcome.exits[result]));
  }
}

async function resumeRun(enrolment: Enrolment, { requirements }: Welcome): Promise<void> {
  const resumed = await startSession(enrolment);
  void knownRuns.cleanUpClosedRuns(enrolment.token);
  if (!resumed.hasEnded) knownRuns.rememberRun(enrolment, false);
  await withdrawal.resumeWithdrawal(resumed);
  if (withdrawal.hasChosenToWithdraw()) return;
  // Opening the run would take it over from a window in which it can go on.
  if (meetsRequirements(requirements)) await takePart(resumed);
  else if (await hasEnded(resumed)) await finishRun(resumed);
  else if (await checkDevice(requirements)) await takePart(resumed);
  else notices.showReloadEnding("cannot_resume_here");
}

async function takePart(current: Session): Promise<void> {
  const run = await current.open();
  if (run.status === "in_progress") {
    const paradigm = PARADIGMS[run.paradigm];
    if (!paradigm) throw new Error(`This page does not know the paradigm ${run.paradigm}.`);
    const opening = [
      ...calibration(current, run),
      ...survey(current, run, "before"),
      ...instructions(current, run),
    ];
    const task = paradigm(current, run);
    const closing = [
      ...survey(current, run, "after"),
      ...closingQuestions(current, run),
      // Saving before the session stops lets this window learn if another has taken over.
      actionStep(() => current.whileSaving(current.outbox.drain())),
    ];
    const runAll = async () => {
      if (opening.length > 0) await runTimeline(opening);
      if (typeof task === "function") await task();
      else if (task.length > 0) await runTimeline(task);
      await runTimeline(closing);
    };
    if ((await Promise.race([current.interrupted, runAll()])) === "other_window") {
      notices.showReloadEnding("other_window");
      return;
    }
  }
  current.stop();
  await finishRun(current);
}

function showError(error: unknown): void {
  session?.reportError(error);
  session?.stop();
  const code = error instanceof ApiError ? error.code : undefined;
  if (code === "run_closed") {
    void (session
      ? knownRuns.cleanUpClosedRun(session.token, session.outbox)
      : knownRuns.cleanUpClosedRuns());
    endSession();
    showPosition("", 0);
  } else if (withdrawal.hasChosenToWithdraw()) return;
  if (code === "design_changed") location.reload();
  else
    notices.showFinalEnding(errorHtml(error))?.addEventListener("click", () => location.reload());
}

function errorHtml(error: unknown): string {
  const pageError = text("page_error") + notices.buttonHtml("reload_button");
  if (!(error instanceof ApiError)) return pageError;
  if (error.opensAt) return text(error.code, { opens: formatDateTime(error.opensAt) });
  if (error.code === "cannot_erase") return text(error.code) + notices.buttonHtml("reload_button");
  if (hasText(error.code)) return text(error.code);
  return `${pageError}<p translate="no"><small>${escapeHtml(error.code)}</small></p>`;
}

main().catch(showError);
