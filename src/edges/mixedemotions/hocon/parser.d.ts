declare module '@pushcorn/hocon-parser' {
  const parser: { getClass<Class>(name: string): Class };
  export default parser;
}
