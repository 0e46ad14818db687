import { text } from "../../screens/texts";
import type { Bundle, ImageLoader } from "../../transport/images";
import type { ImagePlace, TrialToShow } from "../../transport/payloads";
import type { Picture } from "../elements";

/** A bundle has at most this many examples, so each is asked for a whole bundle ahead. */
const TRIALS_AHEAD = 50;

/** Keeps the images of the coming trials in memory, and decodes them as they are needed. */
export class TrialImages {
  constructor(
    private readonly loader: ImageLoader,
    private readonly trials: ReadonlyMap<number, TrialToShow>,
    private readonly keepsAll: boolean,
  ) {}

  /** Starts to load what the trials from `first` on need, in their order, and frees the rest. */
  lookAhead(first: number): void {
    const bundles = new Map<string, Bundle>();
    for (let index = first; index <= first + TRIALS_AHEAD; index++) {
      const place = this.trials.get(index)?.image;
      if (place) bundles.set(place.bundle, bundleOf(place));
    }
    if (!this.keepsAll) this.loader.keepOnly([...bundles.values()]);
    this.loader.prefetch([...bundles.values()]);
  }

  decode(place: ImagePlace, offset = place.offset): Promise<ImageBitmap> {
    return this.loader.use(bundleOf(place), (all) => createImageBitmap(all[offset] ?? new Blob()));
  }

  /** Decodes what goes with a label. A timed image is left out, since it is seen only once. */
  async labelledPictures({ image: place, timing }: TrialToShow): Promise<Picture[]> {
    const pictures = timing ? [] : [{ image: await this.decode(place), captionHtml: "" }];
    if (place.explanation_offset !== null) {
      const image = await this.decode(place, place.explanation_offset);
      pictures.push({ image, captionHtml: text("explanation_caption") });
    }
    return pictures;
  }
}

/** An example is a trial that teaches, whether or not it asks first. */
export function isExample(trial: TrialToShow | undefined): boolean {
  return trial?.kind === "study" || trial?.kind === "teach";
}

function bundleOf(place: ImagePlace): Bundle {
  return { name: place.bundle, count: place.bundle_size };
}
