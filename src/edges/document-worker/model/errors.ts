export interface ErrorData {
  name: string;
  message: string;
  /** Begins with the name and the message. */
  stack: string;
}

/** Runaway recursion leaves thousands of frames. */
const framesLengthMax = 4000;

/** Errors come from several global scopes, so they are known by their shape. */
export function isErrorLike(value: unknown): value is Error {
  return typeof value === 'object' && value !== null && 'message' in value && 'stack' in value;
}

export function describeError(thrown: unknown): ErrorData {
  const error = isErrorLike(thrown) ? thrown : { name: 'Error', message: thrown, stack: '' };
  const [name, message] = [String(error.name), String(error.message)];
  // Frames of the object model would only bury those of the script.
  const frames = String(error.stack ?? '')
    .split('\n')
    .filter((line) => /^\s+at /.test(line) && !/\((?:<input>|sandbox):|\(native\)/.test(line));
  return {
    name,
    message,
    stack: [`${name}: ${message}`, frames.join('\n').slice(0, framesLengthMax)].join('\n').trimEnd(),
  };
}
