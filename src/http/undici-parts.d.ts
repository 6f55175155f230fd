// undici's entry point loads fetch, WebSocket and mocks too, which would be a fifth of the start-up.
declare module 'undici/lib/dispatcher/client.js' {
  export { Client as default } from 'undici';
}

declare module 'undici/lib/core/connect.js' {
  export { buildConnector as default } from 'undici';
}
