import { get } from "../../core/api.js";
import { aboutAccount, useLive } from "../../core/live.js";

export const readStats = (account) => get("/whatsapp/queue/stats", { account_id: account.id });
export const useStats = (account) => useLive(() => readStats(account), [account.id], aboutAccount(account.id));
/** The jobs that have not begun to leave. */
export const waitingIn = (stats) => (stats ? stats.pending + stats.paused : 0);
