// Files that are uploaded by themselves, and that messages then name by their id.

import { api, path } from "./api.js";

/** Resolves to the id. The same file gets the same id again, so a repeated try sends the same request. */
export async function upload(file, field) {
  const body = new FormData();
  body.set("file", file);
  try {
    return (await api("POST", "/media", { body })).id;
  } catch (error) {
    // A refusal of the upload belongs beside the form's `field`.
    throw error.refused ? Object.assign(error, { params: { ...error.params, field } }) : error;
  }
}

export const routeOfMedia = (id) => id && path`/media/${id}`;

/** The file of a scheduled message or a ticket's. Those records have no type, so its name has to tell. */
export function fileOf({ mediaId, fileName }) {
  return mediaId && { type: /\.(jpe?g|png|webp)$/i.test(fileName) ? "image" : "file", name: fileName, route: routeOfMedia(mediaId) };
}
