import "./page.css";
import "./calibration/calibration.css";
import "./teaching/lesson.css";

import { Refusal, retryNow } from "./api";
import { calibration } from "./calibration/timeline";
import { closingQuestions, conclude, hasEnded } from "./closing";
import { curriculumTimeline } from "./curriculum/timeline";
import { arrive, checkDevice, enrol, type Link, suitsStudy } from "./entry";
import { escape, find } from "./html";
import {
  button,
  endWith,
  endWithReload,
  handBack,
  isToStation,
  takeOver,
  useClaimCode,
} from "./notices";
import { opening } from "./opening";
import type { Enrolment, Run, Welcome } from "./payloads";
import { ignoreRepeatedPresses } from "./presses";
import { clearUpClosedRun, clearUpClosedRuns, forgetRun, recallRun, rememberRun } from "./runs";
import { doing, runTimeline, showPosition, type Timeline } from "./screens";
import { Session } from "./session";
import { survey } from "./survey";
import { teachingTimeline } from "./teaching/timeline";
import { hasText, text, useTexts, when } from "./texts";
import {
  endOfferOfWithdrawal,
  hasChosenToWithdraw,
  offerWithdrawal,
  resumeWithdrawal,
} from "./withdrawal";

const PARADIGMS: Record<string, (session: Session, run: Run) => Timeline> = {
  curriculum: curriculumTimeline,
  teaching: teachingTimeline,
};

interface Config extends Link {
  texts: Record<string, string>;
}

let session: Session | undefined;

async function main(): Promise<void> {
  const config = JSON.parse(find(document, "#config", HTMLElement).textContent) as Config;
  useTexts(config.texts);
  ignoreRepeatedPresses();
  leaveNothingForBack();
  addEventListener("online", retryNow);

  const remembered = recallRun();
  if (remembered) await admit(remembered);
  const welcome = await arrive(config);
  if (welcome.enrolment) await welcomeBack(welcome.enrolment, welcome);
  else await welcomeNewcomer(config, welcome);
}

/** Someone else may be next at this browser, and its Back button can restore a page as it was. */
function leaveNothingForBack(): void {
  addEventListener("pagehide", () => (document.body.hidden = true));
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
}

/** From here on, every page offers their code and Withdraw. */
async function admit(enrolment: Enrolment): Promise<Session> {
  if (session?.token === enrolment.token) session.enrolment = enrolment;
  else session = await Session.recover(enrolment);
  useClaimCode(enrolment.claim_code);
  offerWithdrawal(session, fail);
  return session;
}

function dismiss(): void {
  session = undefined;
  useClaimCode(undefined);
  endOfferOfWithdrawal();
}

async function welcomeNewcomer(link: Link, welcome: Welcome): Promise<void> {
  // The server no longer has the run that this browser remembered.
  if (session) await forgetRun(session.token, session.outbox);
  dismiss();
  const result = await enrol(link, welcome);
  if (typeof result === "object") {
    rememberRun(result, isToStation(welcome.exits.no_consent));
    // Enrolling at a station closes the run of whoever sat there before.
    void clearUpClosedRuns(result.token);
    await takePart(await admit(result));
    return;
  }
  const begunMeanwhile = recallRun();
  if (begunMeanwhile) {
    await admit(begunMeanwhile);
    endWithReload("other_window");
  } else {
    const name = result === "no_consent" ? "declined" : "wrong_device";
    void endWith(text(name) + handBack(welcome.exits[result]));
  }
}

async function welcomeBack(enrolment: Enrolment, { requirements }: Welcome): Promise<void> {
  const admitted = await admit(enrolment);
  void clearUpClosedRuns(enrolment.token);
  if (!admitted.hasEnded) rememberRun(enrolment, false);
  await resumeWithdrawal(admitted);
  if (hasChosenToWithdraw()) return;
  // Opening the run would take it over from a window in which it can go on.
  if (suitsStudy(requirements)) await takePart(admitted);
  else if (await hasEnded(admitted)) await conclude(admitted);
  else if (await checkDevice(requirements)) await takePart(admitted);
  else endWithReload("cannot_resume_here");
}

async function takePart(opened: Session): Promise<void> {
  const run = await opened.open();
  if (run.status === "in_progress") {
    const paradigm = PARADIGMS[run.paradigm];
    if (!paradigm) throw new Error(`This page does not know the paradigm ${run.paradigm}.`);
    const timeline = [
      ...calibration(opened, run),
      ...survey(opened, run, "before"),
      ...opening(opened, run),
      ...paradigm(opened, run),
      ...survey(opened, run, "after"),
      ...closingQuestions(opened, run),
      // While this window is still running, so that it learns if another has taken over.
      doing(() => opened.whileSaving(opened.outbox.drain())),
    ];
    if ((await Promise.race([opened.interrupted, runTimeline(timeline)])) === "other_window") {
      endWithReload("other_window");
      return;
    }
  }
  opened.stop();
  await conclude(opened);
}

function fail(error: unknown): void {
  session?.reportError(error);
  session?.stop();
  const code = error instanceof Refusal ? error.code : undefined;
  if (code === "run_closed") {
    void (session ? clearUpClosedRun(session.token, session.outbox) : clearUpClosedRuns());
    dismiss();
    showPosition("", 0);
  } else if (hasChosenToWithdraw()) return;
  if (code === "design_changed") location.reload();
  else takeOver(explain(error))?.addEventListener("click", () => location.reload());
}

function explain(error: unknown): string {
  const pageError = text("page_error") + button("reload_button");
  if (!(error instanceof Refusal)) return pageError;
  if (error.opensAt) return text(error.code, { opens: when(error.opensAt) });
  if (error.code === "cannot_erase") return text(error.code) + button("reload_button");
  if (hasText(error.code)) return text(error.code);
  return `${pageError}<p translate="no"><small>${escape(error.code)}</small></p>`;
}

main().catch(fail);
