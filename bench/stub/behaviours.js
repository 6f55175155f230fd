// How a stub treats its calls. `accept` decides when and whether to answer; `report` gives what only it can know.

function instant() {
  return { accept: (call) => call.answer(), report: () => ({}) };
}

/** Serves `slots` calls at a time and refuses the rest with a bare 429. */
function capacity({ slots, serviceMs }) {
  let busy = 0;
  let busyMs = 0;
  let refused = 0;
  let lastAnswerMs = 0;
  return {
    accept(call) {
      if (busy === slots) {
        refused++;
        return call.refuse();
      }
      busy++;
      setTimeout(() => {
        busy--;
        lastAnswerMs = performance.now();
        busyMs += lastAnswerMs - call.arrivalMs;
        call.answer();
      }, serviceMs);
    },
    report: () => ({ busyMs, refused, lastAnswerMs }),
  };
}

/** Refuses one call with `Retry-After`, and serves all others. */
function retryAfter({ refusedCall, seconds, serviceMs }) {
  let refusalMs;
  return {
    accept(call) {
      if (call.number !== refusedCall) return setTimeout(call.answer, serviceMs);
      refusalMs = performance.now();
      call.refuse({ 'retry-after': String(seconds) });
    },
    report: () => ({ refusalMs }),
  };
}

/** Takes any number of slow calls. After `watchMs` it answers at once, so that the run ends soon at any concurrency. */
function slow({ serviceMs, watchMs }) {
  let firstArrivalMs;
  let inFlight = 0;
  let mostInFlight = 0;
  return {
    accept(call) {
      firstArrivalMs ??= call.arrivalMs;
      if (call.arrivalMs - firstArrivalMs > watchMs) return call.answer();
      mostInFlight = Math.max(mostInFlight, ++inFlight);
      setTimeout(() => {
        inFlight--;
        call.answer();
      }, serviceMs);
    },
    report: () => ({ mostInFlight }),
  };
}

/** Serves one call at a time and queues the rest silently. Like most model servers, it also serves abandoned calls. */
function serial({ serviceMs }) {
  const calls = [];
  let deepestQueue = 0;
  function finishFirst() {
    calls.shift().answer();
    if (calls.length > 0) setTimeout(finishFirst, serviceMs);
  }
  return {
    accept(call) {
      deepestQueue = Math.max(deepestQueue, calls.length);
      if (calls.push(call) === 1) setTimeout(finishFirst, serviceMs);
    },
    report: () => ({ deepestQueue }),
  };
}

export const behaviours = { instant, capacity, retryAfter, slow, serial };
