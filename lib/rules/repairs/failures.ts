/** Tells a passing fault of a gateway from a failure that the same request would meet again. */
import { isTransientRetryableFailure } from '../../../mod.ts';

export interface Fault {
  /** dsh's label, if the adapter noticed the fault. */
  code?: string;
  message: string;
  /** The HTTP status, or the one named by an error inside the stream. 200 means that the request was accepted. */
  status?: number;
}

/** dsh answers this failure by compacting the conversation, and must see it at once. */
export const CONTEXT_FULL = 'CONTEXT_WINDOW_EXCEEDED';

const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join('|'), 'i');

const REFUSAL_OR_ACCOUNT = anyOf(
  /content.?(filter|policy|management)|moderation|safety|sensitive|refusal|refused to (answer|respond|generate)|prohibited|recitation|guardrail/,
  /inappropriate|flagged|violat|data.?inspection|exists risk|敏感|违规|审核|不安全/,
  /(invalid|incorrect|missing|expired|bad|no).{0,12}(api.?key|credential|access token)|api.?key.{0,40}(invalid|not valid|expired)/,
  /insufficient.{0,6}(balance|quota|credit|fund)|credit balance|billing|payment|余额|欠费|额度|密钥|令牌/,
  /context.?(length|window)|(prompt|input|request|message)s? (is |are )?too (long|large)|上下文.{0,6}(超|长)/,
);
const BAD_REQUEST = anyOf(
  /unauthori[sz]ed|authenticat|forbidden|permission|denied|quota|鉴权|认证|无权/,
  /bad.?request|invalid.?(request|param|arg|model|value|schema|token)|validation|unsupported|not (supported|allowed)/,
  /unknown (model|param)|not.?found|does not exist|参数|不存在|不支持/,
);
const NAMES_SERVER_FAULT = anyOf(
  /(status|code|http|error|upstream|returned)\W{0,4}5(0[0234]|2\d)\b/,
  /bad.?gateway|gateway.?time|(service|temporarily).?unavailable|internal.?server.?error|overloaded|繁忙|负载已饱和/,
);
const FINISH_REASON = /^(?:model stopped|Provider finish_reason): (.*)/;
const FAULTY_FINISH = /error|abort|fail|network|time.?out|overload|interrupt|resource|unavailable|upstream|disconnect/i;
const RETRYABLE_STATUSES = [408, 425, 429, 499];
const ACCOUNT_STATUSES = [401, 402, 403];
/** Error pages can be long, and say what they mean at the start. */
const READ_LENGTH = 2000;

export function isPassingFault({ code, message, status }: Fault): boolean {
  if (isTransientRetryableFailure(code)) return true;
  const text = message.slice(0, READ_LENGTH);
  if (code === CONTEXT_FULL || REFUSAL_OR_ACCOUNT.test(text)) return false;
  const finishReason = FINISH_REASON.exec(text)?.[1];
  if (finishReason !== undefined) return FAULTY_FINISH.test(finishReason);
  if (status === undefined) {
    const isUnclassified = code === 'PI_AI_ERROR' && !BAD_REQUEST.test(text);
    return isUnclassified && (NAMES_SERVER_FAULT.test(text) || FAULTY_FINISH.test(text));
  }
  if (status >= 500 || RETRYABLE_STATUSES.includes(status)) return true;
  if (ACCOUNT_STATUSES.includes(status)) return false;
  // A server that accepted the request and then broke off has a fault of its own, unless it says otherwise.
  return NAMES_SERVER_FAULT.test(text) || (status < 300 && !BAD_REQUEST.test(text));
}
