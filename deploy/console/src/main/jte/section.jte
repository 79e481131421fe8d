@param String current
@param String name
@param String url
@param String icon
<a href="${url}" aria-current="${current.equals(name) ? "page" : null}"><svg viewBox="0 0 24 24" aria-hidden="true"><path d="${icon}"></path></svg>${name}</a>
