import { createContext, useContext } from "./preact.js";

/** `{settings, clock, accounts, account}`: the tenant's settings and clock, and the user's accounts. */
export const Workspace = createContext({});
export const useWorkspace = () => useContext(Workspace);
