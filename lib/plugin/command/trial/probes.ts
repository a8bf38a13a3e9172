/** One scripted turn for each thing that a feature promises. Each is judged only by what the model and the tools saw. */
import { GATE_TOOL } from '../../../rules/calls.ts';
import type { Say } from '../../../rules/language.ts';
import type { Config } from '../../config.ts';
import { CUT, type Item, type PlayedTurn } from '../../host/scripted-turn.ts';
import { answerTo, PARKED, READ, type StandIns, WAIT, WRITE } from './stand-ins.ts';

export type Feature = 'overlap' | 'early start' | 'gate' | 'repairs' | 'soft interrupt';

export interface Probe {
  feature: Feature;
  /** The setting that turns it off. */
  offSwitch: string;
  isOn: boolean;
  /** What is true if it works. */
  promise: string;
  script(standIns: StandIns): Item[][];
  /** The calls, by their `count`, that must each run once and have their answer reach the model. */
  answered: number[];
  holds?(events: readonly string[], turn: PlayedTurn): boolean;
}

const call = (name: string, count: unknown) => ({ name, arguments: { count } });
const happenedInOrder = (events: readonly string[], ...wanted: string[]) =>
  `${events.filter((event) => wanted.includes(event))}` === `${wanted}`;

const LEAKED_CALL = `<｜DSML｜tool_calls>
<｜DSML｜invoke name="${READ}">
<｜DSML｜parameter name="count" string="false">1</｜DSML｜parameter>
</｜DSML｜invoke>
</｜DSML｜tool_calls>`;

export function probesFor({ loop, gate }: Config, say: Say): Probe[] {
  return [
    {
      feature: 'overlap',
      offSwitch: 'loop.maxParallelToolCalls: 1',
      isOn: !!loop && loop.maxParallelToolCalls > 1,
      promise: say('two reads run together, after the write before them', '两个读取在前面的写入之后同时运行'),
      // The write keeps the reads from starting early, which would also make them overlap.
      script({ holds }) {
        holds.set(2, 'start 3');
        return [[call(WRITE, 1), call(READ, 2), call(READ, 3)]];
      },
      answered: [1, 2, 3],
      holds: (events) => happenedInOrder(events, 'end 1', 'start 2', 'start 3', 'end 2'),
    },
    {
      feature: 'early start',
      offSwitch: 'loop.enableStreamingTools: false',
      isOn: !!loop?.enableStreamingTools,
      promise: say('a read starts while the model is still writing', '模型仍在输出时读取已经开始'),
      script: ({ waitFor, events }) => [
        [call(READ, 1), () => waitFor('start 1').then(() => events.push('response ends'))],
      ],
      answered: [1],
      holds: (events) => happenedInOrder(events, 'start 1', 'response ends'),
    },
    {
      feature: 'gate',
      offSwitch: 'gate: false',
      isOn: !!gate,
      promise: say('a parked tool is left out of requests and can still be called', '收起的工具不进入请求，且仍可调用'),
      script: () => [
        [call(PARKED, 1)],
        [{ name: GATE_TOOL, arguments: { tool: PARKED, arguments: { count: 2 }, action: 'call' } }],
      ],
      answered: [1, 2],
      holds(_events, { requests }) {
        const tables = new Set(requests.map(({ tools }) => JSON.stringify(tools)));
        const shown = requests[0]?.tools?.map(({ name }) => name) ?? [];
        return tables.size === 1 && shown.includes(GATE_TOOL) && !shown.includes(PARKED);
      },
    },
    {
      feature: 'repairs',
      offSwitch: 'loop.dsml: false',
      isOn: !!loop?.dsml,
      promise: say('a leaked call is recovered', '泄漏的调用得到恢复'),
      // In `safe` mode the model is asked to make the call properly. Under stock dsh the turn would have ended.
      script: () => (loop?.dsml === 'all' ? [[LEAKED_CALL]] : [[LEAKED_CALL], [call(READ, 1)]]),
      answered: [1],
    },
    {
      feature: 'repairs',
      offSwitch: 'loop.repair: false',
      isOn: !!loop?.repair,
      promise: say('misshapen arguments are mended', '格式有误的参数得到修正'),
      script: () => [[call(WRITE, '1')]],
      answered: [1],
    },
    {
      feature: 'repairs',
      offSwitch: 'loop.maxTransientRetries: 0',
      isOn: !!loop?.maxTransientRetries,
      promise: say('a cut response is asked for again', '中断的回复会重新请求'),
      script: () => [['Half of', CUT], [call(WRITE, 1)]],
      answered: [1],
    },
    {
      feature: 'soft interrupt',
      offSwitch: 'loop.enableSteeringSoftInterrupt: false',
      isOn: !!loop?.enableSteeringSoftInterrupt,
      promise: say('a new message ends a wait, and the turn goes on', '新消息会结束等待，这一轮继续进行'),
      script({ holds }) {
        holds.set(1, 'interrupted');
        return [[call(WAIT, 1)], [call(WRITE, 2)]];
      },
      answered: [2],
      holds: (events) => events.includes('interrupted'),
    },
  ];
}

export function isKept({ answered, holds }: Probe, events: readonly string[], turn: PlayedTurn): boolean {
  const modelSaw = JSON.stringify(turn.requests.at(-1)?.messages ?? []);
  const isAnswered = (count: number) => happenedInOrder(events, `start ${count}`) && modelSaw.includes(answerTo(count));
  return !turn.failure && answered.every(isAnswered) && (holds?.(events, turn) ?? true);
}
