import "./page.css";
import "./calibration/calibration.css";
import "./teaching/lesson.css";

import { Refusal, retryNow } from "./api";
import { calibration } from "./calibration/timeline";
import { closingQuestions, conclude } from "./closing";
import { curriculumTimeline } from "./curriculum/timeline";
import { enter } from "./entry";
import { find } from "./html";
import { code, endWith, endWithReload } from "./notices";
import { opening } from "./opening";
import type { Run } from "./payloads";
import { ignoreRepeatedPresses } from "./presses";
import { doing, runTimeline, type Timeline } from "./screens";
import { Session } from "./session";
import { survey } from "./survey";
import { teachingTimeline } from "./teaching/timeline";
import { hasText, text, useTexts, when } from "./texts";
import { offerWithdrawal, resumeWithdrawal } from "./withdrawal";

const PARADIGMS: Record<string, (session: Session, run: Run) => Timeline> = {
  curriculum: curriculumTimeline,
  teaching: teachingTimeline,
};

interface Config {
  study: string;
  recruitment: string | null;
  texts: Record<string, string>;
}

let session: Session | undefined;

async function main(): Promise<void> {
  const config = JSON.parse(find(document, "#config", HTMLElement).textContent) as Config;
  useTexts(config.texts);
  ignoreRepeatedPresses();
  addEventListener("online", retryNow);

  const enrolment = await enter(config.study, config.recruitment);
  if (!enrolment) return;
  const opened = (session = await Session.recover(enrolment));
  await opened.whileLoading(resumeWithdrawal(opened));
  offerWithdrawal(opened);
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
  if (!(error instanceof Refusal)) endWithReload("page_error");
  else if (error.code === "design_changed") location.reload();
  else if (error.opensAt) void endWith(text(error.code, { opens: when(error.opensAt) }));
  else if (hasText(error.code)) void endWith(text(error.code));
  else void endWith(text("page_error") + code(error.code));
}

main().catch(fail);
