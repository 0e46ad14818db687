import type { PluginInfo } from "jspsych";

interface PluginDefinition<Trial> extends Pick<PluginInfo, "name" | "data"> {
  /** jsPsych calls a parameter that is given as a function, unless its type here is FUNCTION. */
  parameters: Record<keyof Trial, PluginInfo["parameters"][string]>;
  trial: (display: HTMLElement, trial: Trial) => Promise<object>;
}

/** Makes the class that jsPsych expects of a plugin, with its parameters checked against `Trial`. */
export function definePlugin<Trial>({ trial, ...info }: PluginDefinition<Trial>) {
  return class {
    static info = { ...info, version: "1.0.0" };
    trial = trial;
  };
}
