type Write = (details: object, message: string) => void;

/** As much of pino as the hub needs. */
export interface Log {
  debug: Write;
  info: Write;
  warn: Write;
  error: Write;
}
