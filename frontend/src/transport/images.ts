import { ApiError, withRetries } from "./api";

/** A download may take as long as it needs, provided that bytes keep coming. */
const STALL_TIMEOUT_MS = 20_000;

/** Splits a bundle, in which each image follows its length. Throws unless every image is whole. */
export function unpack(bytes: ArrayBuffer, count: number): Blob[] {
  const view = new DataView(bytes);
  const images: Blob[] = [];
  for (let start = 0; start < bytes.byteLength;) {
    const length = view.getUint32(start);
    images.push(new Blob([new Uint8Array(bytes, start + 4, length)]));
    start += 4 + length;
  }
  if (images.length !== count) throw new Error(`${images.length} of ${count} images arrived.`);
  return images;
}

export interface Bundle {
  name: string;
  count: number;
}

/** Holds whole bundles in memory, so that showing an image never depends on network or cache. */
export class ImageLoader {
  private readonly loaded = new Map<string, Blob[]>();
  private readonly downloads = new Map<string, Promise<void>>();
  private prefetching = new AbortController();

  constructor(private readonly token: string) {}

  /** Tries once to download each bundle in the background. */
  prefetch(bundles: Bundle[]): void {
    for (const bundle of bundles) {
      if (this.loaded.has(bundle.name) || this.downloads.has(bundle.name)) continue;
      const download = this.download(bundle, "default", this.prefetching.signal)
        .catch(() => undefined)
        .finally(() => this.downloads.delete(bundle.name));
      this.downloads.set(bundle.name, download);
    }
  }

  /** Cancels background downloads, to leave the network and the processor to the timed trials. */
  stopPrefetching(): void {
    this.prefetching.abort();
    this.prefetching = new AbortController();
  }

  /** Passes a bundle's images to `decode`. If that or the download fails, it downloads again. */
  async use<T>(bundle: Bundle, use: (images: Blob[]) => Promise<T>): Promise<T> {
    await this.downloads.get(bundle.name);
    return withRetries(async (failures) => {
      if (failures > 0) await this.download(bundle, "reload");
      else if (!this.loaded.has(bundle.name)) await this.download(bundle, "default");
      return use(this.loaded.get(bundle.name) ?? []);
    });
  }

  private async download(bundle: Bundle, cache: RequestCache, stop?: AbortSignal): Promise<void> {
    const download = new AbortController();
    const abort = () => download.abort();
    stop?.addEventListener("abort", abort);
    let stall = setTimeout(abort, STALL_TIMEOUT_MS);
    const watchdog = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller) {
        clearTimeout(stall);
        stall = setTimeout(abort, STALL_TIMEOUT_MS);
        controller.enqueue(chunk);
      },
    });
    try {
      const response = await fetch(`/api/participation/bundles/${bundle.name}/`, {
        headers: { Authorization: `Bearer ${this.token}` },
        credentials: "omit",
        cache,
        signal: download.signal,
      });
      if (response.status === 409) throw new ApiError("pool_closed", "The test has begun.");
      if (!response.ok) throw new Error(`The server answered ${response.status}.`);
      const bytes = await new Response(response.body?.pipeThrough(watchdog)).arrayBuffer();
      this.loaded.set(bundle.name, unpack(bytes, bundle.count));
    } finally {
      clearTimeout(stall);
    }
  }
}
