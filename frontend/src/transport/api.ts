import type { Schemas } from "./payloads";

const TIMEOUT_MS = 15_000;
const FIRST_RETRY_MS = 300;
const MAX_RETRY_MS = 5000;
/** A keepalive request outlives a closing tab, but browsers allow them only 64 KiB in all. */
const MAX_KEEPALIVE_LENGTH = 4000;

/** The server understood the request and refused it, so sending it again would not help. */
export class ApiError extends Error {
  constructor(
    readonly code: string,
    detail: string,
    readonly opensAt?: string | null,
  ) {
    super(detail);
  }
}

/** Sends a POST if there is a body, and a GET if there is none. */
export async function request<Reply>(path: string, token?: string, body?: object): Promise<Reply> {
  const content = body && JSON.stringify(body);
  const response = await fetch(`/api/${path}/`, {
    method: body ? "POST" : "GET",
    headers: {
      "Content-Type": "application/json",
      ...(token && { Authorization: `Bearer ${token}` }),
    },
    body: content,
    keepalive: content !== undefined && content.length < MAX_KEEPALIVE_LENGTH,
    credentials: "omit",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  // A proxy's error page or a hotel's login page is not JSON, so it throws here and is retried.
  const reply = (await response.json()) as Reply & Partial<Schemas["Problem"]>;
  if (response.ok) return reply;
  if (response.status < 500 && reply.code && reply.code !== "throttled" && reply.detail) {
    throw new ApiError(reply.code, reply.detail, reply.opens_at);
  }
  throw new Error(`The server answered ${response.status}.`);
}

const pendingRetries = new Set<() => void>();

export function retryNow(): void {
  for (const retry of pendingRetries) retry();
}

/** Repeats `attempt` until it succeeds or is refused. It must be safe to repeat. */
export async function withRetries<T>(attempt: (failures: number) => Promise<T>): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await attempt(failures);
    } catch (error) {
      if (error instanceof ApiError) throw error;
    }
    const pauseMs = Math.min(FIRST_RETRY_MS * 2 ** failures, MAX_RETRY_MS);
    await new Promise<void>((resolve) => {
      const retry = () => {
        pendingRetries.delete(retry);
        resolve();
      };
      pendingRetries.add(retry);
      // The random delay keeps everyone from hitting a restarted server at once.
      setTimeout(retry, pauseMs * (0.5 + Math.random() / 2));
    });
  }
}
