declare module 'picomatch/posix.js' {
  export default function picomatch(
    pattern: string,
    options: { nocase: boolean; dot: boolean },
  ): (path: string) => boolean;
}
