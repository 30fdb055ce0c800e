// Keeps the files that worlds were made from in the browser's database, so that they outlast a reload.
//
// An upload is what the user dropped at one time: its `key`, when it was `droppedAt`, its `files` as {path, file}, and
// the `levels` in them.

const STORE = "uploads";
const inMemory = new Map(); // By key: the promise of an upload

/** Resolves to the result of the request that `ask` makes of the store. */
async function useStore(mode, ask) {
  const opening = indexedDB.open(`sweptbox ${location.pathname}`);
  opening.onupgradeneeded = () => opening.result.createObjectStore(STORE, { keyPath: "key" });
  const database = await new Promise((resolve, reject) => {
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = () => reject(opening.error);
  });
  const transaction = database.transaction(STORE, mode);
  const request = ask(transaction.objectStore(STORE));
  database.close(); // It waits for the transaction.
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

/** Keeps an upload, and drops those whose key is not in the set `wanted`. A full database leaves it in memory. */
export async function keepUpload(upload, wanted) {
  for (const key of inMemory.keys()) if (!wanted.has(key)) inMemory.delete(key);
  inMemory.set(upload.key, Promise.resolve(upload));
  await useStore("readwrite", (store) => {
    const listing = store.getAllKeys();
    listing.onsuccess = () => {
      for (const key of listing.result) if (!wanted.has(key)) store.delete(key);
      if (!listing.result.includes(upload.key)) store.put(upload);
    };
    return listing;
  }).catch(() => {});
}

/** Resolves to undefined if the browser no longer has it. */
export function findUpload(key) {
  if (!inMemory.has(key)) {
    const stored = useStore("readonly", (store) => store.get(key)).catch(() => undefined);
    inMemory.set(key, stored);
  }
  return inMemory.get(key);
}
