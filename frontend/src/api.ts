const TIMEOUT_MS = 15_000;
const FIRST_RETRY_MS = 300;
const LONGEST_RETRY_MS = 5000;
/** Such a request outlives a closing tab. Browsers allow them 64 KiB in all. */
const LONGEST_KEEPALIVE = 4000;

/** The server understood and said no. Asking again would not help. */
export class Refusal extends Error {
  constructor(
    readonly code: string,
    detail: string,
    readonly opensAt?: string,
  ) {
    super(detail);
  }
}

/** A POST when there is a body, and otherwise a GET. */
export async function call<Reply>(path: string, token?: string, body?: object): Promise<Reply> {
  const content = body && JSON.stringify(body);
  const response = await fetch(`/api/${path}/`, {
    method: body ? "POST" : "GET",
    headers: {
      "Content-Type": "application/json",
      ...(token && { Authorization: `Bearer ${token}` }),
    },
    body: content,
    keepalive: content !== undefined && content.length < LONGEST_KEEPALIVE,
    credentials: "omit",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  // A proxy's error page or a hotel's login page is not JSON, so it throws here and is retried.
  const reply = (await response.json()) as Reply & {
    code?: string;
    detail?: string;
    opens_at?: string;
  };
  if (response.ok) return reply;
  if (response.status < 500 && response.status !== 429 && reply.code && reply.detail) {
    throw new Refusal(reply.code, reply.detail, reply.opens_at);
  }
  throw new Error(`The server answered ${response.status}.`);
}

const sleepers = new Set<() => void>();

export function retryNow(): void {
  for (const wake of sleepers) wake();
}

/** Try until it works or is refused. Everything sent this way is safe to repeat. */
export async function persist<T>(attempt: (failures: number) => Promise<T>): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await attempt(failures);
    } catch (error) {
      if (error instanceof Refusal) throw error;
    }
    const pauseMs = Math.min(FIRST_RETRY_MS * 2 ** failures, LONGEST_RETRY_MS);
    await new Promise<void>((resolve) => {
      const wake = () => {
        sleepers.delete(wake);
        resolve();
      };
      sleepers.add(wake);
      // Jitter, so that a restarted server is not hit by everyone at once.
      setTimeout(wake, pauseMs * (0.5 + Math.random() / 2));
    });
  }
}
