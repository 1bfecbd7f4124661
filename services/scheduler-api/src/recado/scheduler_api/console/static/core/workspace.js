import { createContext, useContext } from "./preact.js";

/**
 * `{settings, showSettings, clock, accounts, account}`: the tenant's settings and clock, and the
 * user's accounts. Inside a dialog, `clock` and `account` stay those that it was opened with.
 */
export const Workspace = createContext({});
export const useWorkspace = () => useContext(Workspace);
