import { get, path } from "../../core/api.js";

export const GATEWAYS = "/gateways";

export const routeOf = ({ id }) => GATEWAYS + path`/${id}`;
export const listGateways = async () => (await get(GATEWAYS)).results;
