/** The page's style sheet. Text and chart colours keep their contrast in both colour schemes. */
import { html } from './markup.ts';

export const STYLE = html`
:root{color-scheme:light dark;--page:#f5f6f8;--card:#fff;--ink:#171b22;--soft:#59626f;--line:#e2e5ea;--gain:#0b8068;--cost:#c2481f;
--blue:#3565d0;--sky:#84aef2;--amber:#dd9a1c;--grey:#9aa3b0;--tint:#eaf0fd}
@media(prefers-color-scheme:dark){:root{--page:#0f1217;--card:#191d25;--ink:#e9ecf1;--soft:#9ea7b5;--line:#2c323d;--gain:#3fc7a5;--cost:#f58a63;
--blue:#4f7fe6;--sky:#a3c3f7;--amber:#e6b04a;--grey:#6f7988;--tint:#1a2540}}
*{box-sizing:border-box;margin:0}
body{background:var(--page);color:var(--ink);font:15px/1.5 system-ui,"PingFang SC","Microsoft YaHei",sans-serif;overflow-wrap:anywhere}
main{max-width:1000px;margin:auto;padding:32px 20px;display:grid;grid-template-columns:repeat(6,minmax(0,1fr));gap:16px}
main>*{grid-column:1/-1}
.half{grid-column:span 3}.tile{grid-column:span 2}
section{background:var(--card);border:1px solid var(--line);border-radius:12px;padding:18px 20px}
h1{font-size:24px;letter-spacing:-.01em}
h2{font-size:15px;margin-bottom:12px}
.tile h2{color:var(--soft);font-weight:500;margin:0}
.tile strong{display:block;font-size:32px;line-height:1.3;letter-spacing:-.02em}
p,footer,thead{color:var(--soft)}
footer,.tile p,.note,thead{font-size:13px}
.note{margin-top:10px}
.advice{background:var(--tint)}.advice h2{margin-bottom:6px}
code{font:13px/1.4 ui-monospace,Menlo,Consolas,monospace}
.advice code{display:inline-block;margin-bottom:6px;padding:6px 10px;border-radius:6px;background:var(--card);font-size:14px;user-select:all}
table{width:100%;border-collapse:collapse;font-variant-numeric:tabular-nums}
th,td{padding:6px 0;text-align:right;font-weight:400}
th+*,td+*{padding-left:14px;white-space:nowrap}
tr>:first-child{text-align:left}
tbody tr+tr,thead+tbody tr,tfoot tr{border-top:1px solid var(--line)}
tfoot *{font-weight:600}
.meter{width:32%}
svg{display:block;width:100%}
.bar{height:10px}.stack{height:22px;border-radius:6px;margin-bottom:10px}
.stack rect{stroke:var(--card);stroke-width:2;y:-2px;height:26px}
.columns{width:calc(100% - 72px);margin-left:64px;overflow:visible}
.columns text{fill:var(--soft);font-size:12px}.columns line{stroke:var(--line)}.columns .zero{stroke:var(--grey)}
rect{fill:currentColor}
i{display:inline-block;width:10px;height:10px;margin-right:8px;border-radius:3px;background:currentColor}
.gain{color:var(--gain)}.cost,.retriesMs{color:var(--cost)}.firstTokenMs{color:var(--sky)}.generationMs{color:var(--blue)}
.toolsMs{color:var(--amber)}.otherMs{color:var(--grey)}
@media(max-width:720px){main{padding:20px 12px;gap:12px}.half,.tile{grid-column:1/-1}section{padding:14px}
h1{font-size:20px}.tile strong{font-size:28px}.meter{width:22%}th+*,td+*{padding-left:10px}.tools .meter{display:none}
.tools table{font-size:13px}.tools tr{display:flex;flex-wrap:wrap;padding:5px 0}.tools tr>*{flex:1;padding:1px 0}
.tools tr>:first-child{flex:100%}.tools tr>:nth-child(3){flex:1.6}.tools thead tr>:first-child{display:none}}
`;
