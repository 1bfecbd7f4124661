const MIB = 1024 * 1024;

export const MEDIA_BYTES = 64 * MIB;
export const LIST_BYTES = 32 * MIB;
export const inMebibytes = (bytes) => bytes / MIB;

// WhatsApp shows only these in the chat; anything else must travel as a document.
const MEDIA_TYPES = { "image/jpeg": "image", "image/png": "image", "image/webp": "image", "video/mp4": "video" };

export const mediaTypeOf = (file) => MEDIA_TYPES[file.type] ?? "document";

/** Recorders save sound in video containers too. The API judges a file of no known type by its bytes. */
export const mayBeAudio = ({ type }) => /^$|^audio\/|^video\/|^application\/(ogg|octet-stream)$/.test(type);

export function saveAs(content, fileName) {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A copy in memory, so that what is sent is what was checked, even if the file is saved again. */
export async function snapshotOf(file) {
  return new File([await file.arrayBuffer()], file.name, { type: file.type });
}
