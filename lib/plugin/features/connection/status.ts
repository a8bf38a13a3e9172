/** The lines about the connection in `/slipstream status`. They name hosts, and never a path, a header or a body. */
import { counted, type Say } from '../../../rules/language.ts';
import type { Refusal } from './early-upload.ts';
import type { ModelParts } from './model.ts';

export function statusLines({ config, transport, uploads, neighbours }: ModelParts, say: Say): string[] {
  const saved = (ms: number) =>
    ms < 1
      ? say('nothing saved so far', '暂无节省')
      : say(`saved about ${Math.round(ms)} ms`, `约节省 ${Math.round(ms)} 毫秒`);
  const neighbour = neighbours.hasWrapper
    ? say('another plugin wraps fetch', '另一个插件包装了 fetch')
    : say('a proxy or another dispatcher is set', '已设置代理或其他 dispatcher');
  const lines: string[] = [];

  if (config.keepAlive) {
    lines.push(say('Keep-alive: ', '连接保持：') + saved(transport.savedMs['keep-alive']));
    if (neighbours.choosesSockets) {
      lines.push(say(`  Idle connections close as in stock: ${neighbour}`, `  空闲连接按原版方式关闭：${neighbour}`));
    }
    for (const { host, resent, isPaused } of transport.routes.values()) {
      if (resent) {
        const english = `  ${host}: ${counted(resent, 'request')} sent again after a connection closed or stayed silent`;
        lines.push(say(english, `  ${host}：连接关闭或无响应，已重发 ${resent} 个请求`));
      }
      if (isPaused) {
        const english = `  ${host}: paused for up to an hour, because kept connections did not work well`;
        lines.push(say(english, `  ${host}：保持的连接效果不佳，最多暂停一小时`));
      }
    }
  }

  if (config.earlyUpload) {
    lines.push(say('Early upload: ', '提前上传：') + saved(transport.savedMs['early-upload']));
    if (neighbours.hasWrapper || neighbours.choosesSockets) {
      lines.push(say(`  Standing aside: ${neighbour}`, `  已让开：${neighbour}`));
    }
    for (const [{ host }, refusal] of uploads.refusals) {
      const reason = describe(refusal, say);
      lines.push(say(`  ${host}: not tried again, because ${reason}`, `  ${host}：不再尝试，因为${reason}`));
    }
  }
  return lines;
}

function describe(refusal: Refusal, say: Say): string {
  switch (refusal) {
    case 'closed':
      return say('it refused one by closing the connection', '它以关闭连接的方式拒绝');
    case 'silent':
      return say('it did not answer one', '它没有响应');
    case 'redirect':
      return say('it redirects requests', '它会重定向请求');
    case 'mismatch':
      return say('each request starts differently from the last', '每个请求的开头都与上一个不同');
    default:
      return say(`it refused one with HTTP ${refusal}`, `它以 HTTP ${refusal} 拒绝`);
  }
}
