/** What the features are called for people, the same in status and in `doctor`. */
import type { Say } from '../../rules/language.ts';

const FEATURES_IN_CHINESE: Record<string, string> = {
  trust: '信任',
  gate: '工具收起',
  'run-ahead': '提前启动',
  'early start': '提前启动',
  overlap: '并行',
  metrics: '统计',
  'fussy servers': '服务器限流',
  prefetch: '预取',
  repairs: '修复',
  'soft interrupt': '软中断',
  connection: '连接',
};

export function featureName(say: Say, feature: string): string {
  return say(feature, FEATURES_IN_CHINESE[feature] ?? feature);
}
