@param String url
@param String every = "2s"
@param gg.jte.Content content
<%-- The part of a page that asks for the page again, and takes its own successor from that. --%>
<div id="live" hx-get="${url}" hx-trigger="every ${every}" hx-select="#live" hx-swap="outerHTML" hx-sync="this:drop">${content}</div>
