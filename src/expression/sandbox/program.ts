import type { MemberExpression } from 'acorn';
import { Fault } from '../../value/fault.js';
import { formatBytes, tooDeep, tooLarge } from '../../value/limits.js';
import { parse } from '../../value/parse.js';
import type { Scope } from '../../value/scope.js';
import { quote, unreadable } from '../faults.js';
import type { Read } from '../reads.js';
import type { Result } from '../result.js';
import type { Code } from '../syntax.js';
import { descendants, staticKey } from '../tree.js';
import { inputEncoder } from './input.js';
import type { Outcome, Request, RunLimits, Thrown } from './protocol.js';
import { locate, toFunction, toStandardCode } from './source.js';

/** An expression or script as the sandbox takes it: what to send, and what the answer means. */
export class SandboxProgram {
  /** What runs. Its tree has the same shape as that of `code`, which messages quote. */
  private readonly standard: Code;
  private readonly source: string;
  private readonly encodeInput: (scope: Scope) => string;

  constructor(
    private readonly code: Code,
    reads: readonly Read[],
    private readonly salt: string,
  ) {
    this.standard = toStandardCode(code);
    this.source = toFunction(this.standard);
    this.encodeInput = inputEncoder(reads.map((read) => read.path));
  }

  request(scope: Scope, { timeMs, memoryBytes, documentBytes }: RunLimits): Request {
    const input = this.encodeInput(scope);
    const seed = JSON.stringify([scope.seed, this.salt]);
    return { source: this.source, input, clock: Math.trunc(scope.clock), seed, timeMs, memoryBytes, documentBytes };
  }

  /** Throws a Fault for any outcome but a value. */
  result(outcome: Outcome, limits: RunLimits): Result {
    switch (outcome.kind) {
      case 'value':
        return { value: outcome.json === undefined ? undefined : parse(outcome.json), hole: outcome.hole };
      case 'notJson':
        throw new Fault(this.code.kind, `${this.subject()} gives ${outcome.what}, which JSON cannot hold`);
      case 'thrown':
        throw this.thrownFault(outcome);
      case 'limit':
        throw this.limitFault(outcome.limit, limits);
    }
  }

  private subject(): string {
    return this.code.kind === 'script' ? 'the script' : quote(this.code, this.code.tree);
  }

  private limitFault(limit: Extract<Outcome, { kind: 'limit' }>['limit'], limits: RunLimits): Fault {
    const { kind } = this.code;
    const past = (name: string, amount: string) => {
      const setting = name === 'scriptTime' ? "the step's timeout" : `limits.${name}`;
      const message = `${this.subject()} is past the ${kind} ${limit} limit of ${amount} (${setting})`;
      return new Fault(`limit.${name}`, message);
    };
    switch (limit) {
      case 'time':
        return past(`${kind}Time`, `${limits.timeMs} ms`);
      case 'memory':
        return past(`${kind}Memory`, formatBytes(limits.memoryBytes));
      case 'stack':
        return new Fault('limit.nesting', `${this.subject()} is past the nesting limit for calls (stack overflow)`);
      case 'nesting':
        return tooDeep();
      case 'size':
        return tooLarge('document', limits.documentBytes);
    }
  }

  private thrownFault({ name, message, stack }: Thrown): Fault {
    const { code } = this;
    const place = locate(this.standard, stack);
    const where = code.kind === 'script' && place ? ` (line ${place.line})` : '';
    const [, key, found] = /^cannot read property (?:'(.*)' )?of (undefined|null)$/s.exec(message) ?? [];
    const member = place && found && this.findMember(place.offset, key);
    if (member) return new Fault(code.kind, unreadable(code, member, found).message + where);
    if (code.kind === 'expression') return new Fault(code.kind, `${this.subject()} failed: ${name}: ${message}`);
    return new Fault(code.kind, name === 'Error' ? message : `${name}: ${message}${where}`);
  }

  /** QuickJS points at the dot or bracket, and quotes the key only after a dot. */
  private findMember(offset: number, key: string | undefined): MemberExpression | undefined {
    const index = descendants(this.standard.tree).findIndex(
      (node) =>
        node.type === 'MemberExpression' &&
        node.object.end <= offset &&
        offset < node.property.start &&
        (node.computed ? key === undefined : staticKey(node) === key),
    );
    return descendants(this.code.tree)[index] as MemberExpression | undefined;
  }
}
