const NO_SERVER = "The server does not answer. Is rankshap serve still running?";

// The parts of one answer, as they come. Aborting `signal` closes the connection, which cancels the work.
async function* ask(path, question, signal, onProgress) {
  try {
    const response = await fetch(`/api/${path}`, {
      method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(question), signal,
    });
    if (response.status === 413) throw new Error("This is more than the server takes in one request.");
    if (!response.ok) throw new Error(await response.text());
    for await (const line of linesOf(response)) {
      signal?.throwIfAborted();
      const {requests, scored, error, done, ...part} = JSON.parse(line);
      if (requests !== undefined) byId("requests").textContent = requests.toLocaleString("en");
      if (scored) onProgress?.(scored);
      if (error !== undefined) throw new Error(error);
      if (done) return;
      if (Object.keys(part).length) yield part;
    }
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;  // which is how fetch reports a lost connection
  }
  signal?.throwIfAborted();
  throw new Error(NO_SERVER);
}

async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    yield* lines;
  }
}

async function answered(path, question, signal) {
  const parts = [];
  for await (const part of ask(path, question, signal)) parts.push(part);
  return parts;
}
