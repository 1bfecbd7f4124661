import { get, path } from "../../core/api.js";

export const ENDPOINTS = "/webhook-endpoints";

export const routeOf = ({ id }) => ENDPOINTS + path`/${id}`;
export const listEndpoints = async () => (await get(ENDPOINTS)).results;
