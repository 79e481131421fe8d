@import io.keelmq.client.Permission
@import io.keelmq.client.UserInfo
@param Visit visit
@param UserPages.Listing page
@template.layout(visit = visit, section = "Users", title = "Users", actions = @`@if(visit.user() != null)<a class="btn btn-primary" href="/users/create">Create user</a>@endif`, content = @`
  @if(visit.user() == null)
    <div class="panel">@template.empty("This cluster has no authentication", "Everyone may do everything. Give its servers a cluster secret to have users, permissions and quotas.")</div>
  @else
    @template.search(visit, "Search users")
    <div id="live" class="panel">
      @if(page.users().isEmpty())
        @template.empty(visit.has("search") ? "No user matches" : "No users yet", "The administrator logs in with the cluster's secret, and is not listed.")
      @else
        <div class="table-responsive"><table class="table users">
          <thead><tr><th>Name</th><th>Permissions</th><th class="num">Produce quota</th><th class="num">Consume quota</th><th></th></tr></thead>
          <tbody>
          @for(UserInfo user : page.users())
            <tr>
              <td class="name">${user.name()}@if(user.certificate()) <span class="pill">certificate</span>@endif</td>
              <td class="wraps">
                @for(Permission permission : user.permissions())
                  <span class="pill grant">${UserPages.describe(permission)} <a href="${UserPages.revokeUrl(user, permission)}" aria-label="Revoke ${UserPages.describe(permission)}">×</a></span>
                @else
                  <span class="quiet">none</span>
                @endfor
              </td>
              <td class="num">${UserPages.quota(user.produceQuota())}</td>
              <td class="num">${UserPages.quota(user.consumeQuota())}</td>
              <td class="num">
                <a class="btn btn-sm btn-plain" href="${Links.to("/user/grant", "user", user.name())}">Grant</a>
                <a class="btn btn-sm btn-plain" href="${Links.to("/user/quota", "user", user.name())}">Quotas</a>
                @if(!user.certificate())<a class="btn btn-sm btn-plain" href="${Links.to("/user/secret", "user", user.name())}">Secret</a>@endif
                <a class="btn btn-sm btn-plain risky" href="${Links.to("/user/delete", "user", user.name())}">Delete</a>
              </td>
            </tr>
          @endfor
          </tbody>
        </table></div>
        @template.paging(visit, page.paging())
      @endif
    </div>
  @endif
`)
