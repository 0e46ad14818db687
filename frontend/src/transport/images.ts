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
      this.downloadOnce(bundle, "default", this.prefetching.signal).catch(() => undefined);
    }
  }

  /** Resolves when the downloads that are under way have ended, whether or not they succeeded. */
  async settle(): Promise<void> {
    await Promise.allSettled(this.downloads.values());
  }

  /** Frees the memory of every other bundle. */
  keepOnly(bundles: Bundle[]): void {
    const kept = new Set(bundles.map((bundle) => bundle.name));
    for (const name of this.loaded.keys()) if (!kept.has(name)) this.loaded.delete(name);
  }

  /** Cancels background downloads, to leave the network and the processor to the timed trials. */
  stopPrefetching(): void {
    this.prefetching.abort();
    this.prefetching = new AbortController();
  }

  /** Passes a bundle's images to `use`. If that or the download fails, it downloads again. */
  async use<T>(bundle: Bundle, use: (images: Blob[]) => Promise<T>): Promise<T> {
    await this.downloads.get(bundle.name)?.catch(() => undefined);
    return withRetries(async (failures) => {
      if (!this.loaded.has(bundle.name)) {
        await this.downloadOnce(bundle, failures > 0 ? "reload" : "default");
      }
      try {
        return await use(this.loaded.get(bundle.name) ?? []);
      } catch (error) {
        this.loaded.delete(bundle.name);
        throw error;
      }
    });
  }

  /** Joins any download of the bundle that is under way. */
  private downloadOnce(bundle: Bundle, cache: RequestCache, stop?: AbortSignal): Promise<void> {
    const download =
      this.downloads.get(bundle.name) ??
      this.download(bundle, cache, stop).finally(() => this.downloads.delete(bundle.name));
    this.downloads.set(bundle.name, download);
    return download;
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
      stop?.removeEventListener("abort", abort);
    }
  }
}
